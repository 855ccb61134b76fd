import asyncio
import io

import aiohttp
import pytest

from channels.web import frames
from channels.web.api import MAX_BODY_BYTES, MAX_TEXT_CHARS
from turngate.testing.model import Reply


def said(seen):
    return [frame["text"] for frame in seen if frame["type"] == "Said"]


def text_of(document):
    return "".join(span["text"] for passage in document for span in passage["spans"])


async def test_a_message_sent_again_runs_once_even_after_a_restart(site, model, owner):
    for _ in range(2):
        assert (await owner.post("messages", id="same", text="hello")).status == 200
    await owner.frames()
    await site.restart()
    assert (await owner.post("messages", id="same", text="hello")).status == 200
    assert said(await owner.frames()) == ["hello"]
    assert len(model.requests) == 1


async def test_a_message_that_cannot_be_stored_is_a_503_and_can_be_sent_again(owner, full_disk):
    mend = full_disk()
    assert (await owner.post("messages", id="one", text="hello")).status == 503
    mend()
    assert (await owner.post("messages", id="one", text="hello")).status == 200
    assert said(await owner.frames()) == ["hello"]


@pytest.mark.parametrize(
    ("path", "body", "blamed"),
    [
        ("messages", b"{", "body"),
        ("messages", b"[]", "body"),
        ("messages", b"\xff", "body"),
        ("messages", b'{"id": "a", "text": "\\ud800"}', "body"),
        ("messages", b'{"text": "hi"}', "id"),
        ("messages", b'{"id": "a b", "text": "hi"}', "id"),
        ("messages", b'{"id": "a", "text": 1}', "text"),
        ("presses", b"{}", "button"),
        ("login", b'{"code": null}', "code"),
    ],
)
async def test_a_bad_body_is_a_400_that_names_the_field(owner, path, body, blamed):
    response = await owner.request("POST", f"/api/{path}", data=body)
    assert response.status == 400
    assert (await response.text()).startswith(f"{blamed}: ")


@pytest.mark.parametrize("query", ["after=x", "after=-1", "pages=0"])
async def test_a_bad_position_is_a_400(owner, query):
    assert (await owner.request("GET", f"/api/stream?{query}")).status == 400


async def test_the_longest_text_fits_and_more_is_refused_with_the_limit(owner):
    await owner.say("😀" * MAX_TEXT_CHARS)
    long = await owner.post("messages", id="a", text="x" * (MAX_TEXT_CHARS + 1))
    assert long.status == 400
    assert str(MAX_TEXT_CHARS) in await long.text()
    huge = await owner.request("POST", "/api/messages", data=io.BytesIO(bytes(MAX_BODY_BYTES + 1)))
    assert huge.status == 413
    assert str(MAX_BODY_BYTES) in await huge.text()


async def test_a_second_press_is_told_that_it_came_too_late(owner):
    await owner.say("/run ls")
    card = (await owner.frames(until=lambda frame: frame.get("shown")))[-1]["shown"]
    allow, deny, *_ = (button["id"] for button in card["buttons"])
    assert await (await owner.post("presses", button=deny)).json() == {"told": ""}
    assert "Too late" in (await (await owner.post("presses", button=allow)).json())["told"]


async def test_a_stream_resumes_with_no_gap_or_repeat(owner):
    await owner.say("one")
    seq = (await owner.frames())[-1]["seq"]
    await owner.say("two")
    resumed = await owner.frames(after=seq)
    assert resumed[0]["type"] == "Said"
    assert said(resumed) == ["two"]


@pytest.mark.parametrize("after", [2, 10**30])
async def test_a_position_outside_the_history_begins_the_view_again(owner, after):
    for text in ("forgotten", "/new", "kept"):
        await owner.say(text)
    seen = await owner.frames(after=after)
    assert seen[0]["type"] == "Clear"
    assert said(seen) == ["kept"]


async def test_a_long_history_opens_at_its_last_page(owner, monkeypatch):
    monkeypatch.setattr(frames, "PAGE_EVENTS", 5)
    texts = [f"message {n}" for n in range(12)]
    for text in texts:
        await owner.say(text)
        end = (await owner.frames())[-1]["seq"]
        assert (await owner.frames())[0]["seq"] == max(0, end - 5)
    assert (await owner.frames())[0]["earlier"]
    whole = await owner.frames(pages=100)
    assert not whole[0]["earlier"]
    assert said(whole) == texts


async def test_a_huge_draft_is_shown_by_its_ends(model, owner):
    text = f"**first** {'word ' * 20_000}last"
    model.script(Reply(text, gate=(gate := asyncio.Event()), gate_after=1))
    await owner.say("go")
    draft = (await owner.frames(until=lambda frame: frame.get("document")))[-1]["document"]
    assert text_of(draft).startswith("first word")
    assert text_of(draft).endswith("last")
    assert len(text_of(draft)) <= frames.PARSED_CHARS + frames.PLAIN_CHARS
    gate.set()
    [answer] = [frame["shown"] for frame in await owner.frames() if frame.get("shown")]
    assert text_of(answer["document"]) == text.replace("*", "")


async def test_stopping_cuts_off_open_streams(site, owner):
    async with owner.stream() as stream:
        await anext(stream)
        await site.stop()
        with pytest.raises(aiohttp.ClientError):
            _ = [frame async for frame in stream]


async def test_a_file_is_served_only_as_an_attachment(owner):
    for text in ("<script>alert(1)</script>", "/export"):
        await owner.say(text)
    seen = await owner.frames(until=lambda frame: (frame.get("shown") or {}).get("file"))
    response = await owner.request("GET", f"/api/files/{seen[-1]['shown']['file']['digest']}")
    assert "alert(1)" in await response.text()
    assert response.content_type == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment"


async def test_an_unknown_file_is_a_404(owner):
    assert (await owner.request("GET", "/api/files/unknown")).status == 404
