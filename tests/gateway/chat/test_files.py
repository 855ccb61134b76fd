import re
from pathlib import Path

import pytest

from gateway.chat import fetcher
from turngate import transfers
from turngate.testing.model import Reply

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
PDF = b"%PDF-1.7\n%%EOF"


def attached(text):
    return [Path(path) for path in re.findall(r"\[Attached: (\S+)", text)]


def files(chat, room):
    return {name: data for post in chat.posts(room) for name, data in post.files.items()}


async def test_several_files_are_one_input_and_the_model_sees_images_and_pdfs(bot, chat, room):
    await bot.ask(room, "look", "seen", files={"a.png": PNG, "b.pdf": PDF, "c.csv": b"x,y"})
    await bot.settled()
    [request] = bot.model.requests
    assert [data for _, data in request.files] == [PNG, PDF]
    paths = attached(str(request.messages))
    assert [path.read_bytes() for path in paths] == [PNG, PDF, b"x,y"]


async def test_an_upload_has_a_safe_name_and_only_its_own_session_can_read_it(bot, chat):
    await bot.ask(chat.direct(), "keep", "kept", files={"-$(my) notes.txt": b"private"})
    [path] = attached((await bot.heard(1))[0])
    assert re.fullmatch(r"\w[\w.-]*notes\.txt", path.name)
    for user in ("owner", "teammate"):
        bot.model.script(Reply(calls=[("read", {"path": str(path)})]))
        await chat.say(room := chat.direct(user), "read it")
        assert ("private" in (await bot.sees(room, "echo:")).text) == (user == "owner")


async def test_a_voice_note_becomes_a_file_reference_whatever_its_bytes_look_like(bot, chat):
    await bot.ask(chat.direct(), "", "noted", files={"note.ogg": b"plain words"})
    [heard] = await bot.heard(1)
    assert "plain words" not in heard
    assert attached(heard)[0].read_bytes() == b"plain words"


@pytest.mark.parametrize("fault", ["outage", "forbidden"])
async def test_a_failed_download_is_stated_and_the_text_still_handled(bot, chat, fault):
    chat.fail("download", fault, times=None)
    await bot.ask(chat.direct(), "summarise", "no file", files={"a.pdf": PDF})
    assert "“a.pdf” was not received" in bot.texts(chat.direct())[0]
    assert re.search(r"summarise\n.*not received", (await bot.heard(1))[0])


async def test_a_file_past_the_limit_is_refused_without_a_download(bot, chat, monkeypatch):
    monkeypatch.setattr(transfers, "MAX_DOWNLOAD_BYTES", 2**20)
    await bot.ask(chat.direct(), "here", "ok", files={"big.zip": bytes(2**20 + 1)})
    assert "the limit is 1 MiB" in bot.texts(chat.direct())[0]


async def test_a_download_is_taken_up_again_after_a_restart(bot, chat):
    chat.fail("download", "hang")
    await chat.say(chat.direct(), "look", files={"a.pdf": PDF})
    await chat.until(lambda: not chat._faults["download"])
    await bot.restart()
    await bot.heard(1)
    assert bot.model.requests[0].files == [("application/pdf", PDF)]


@pytest.mark.parametrize("name", ["../../etc/passwd", "..", "C:\\a\\b.txt", "é" * 300, "\0\n"])
@pytest.mark.platforms("telegram")
def test_no_name_leaves_its_folder(platform, name):
    assert re.fullmatch(r"\w[\w.-]{0,119}", fetcher.safe_name(name))


async def test_a_sent_file_and_every_part_of_the_reply_land_in_the_thread(bot, chat):
    (bot.installation.workspace / "chart.png").write_bytes(PNG)
    chat.fail("upload", "outage")
    sending = Reply(calls=[("send_file", {"path": "chart.png"})])
    bot.model.script(sending, Reply("word " * 3000 + "end"))
    await chat.say(thread := chat.thread(), "chart please")
    await bot.sees(thread, "end")
    assert [*files(chat, thread).values()] == [PNG]
    assert chat.posts() == chat.posts(thread)
    assert len(chat.posts()) >= 3


async def test_a_file_that_the_platform_refuses_is_reported(bot, chat):
    (bot.installation.workspace / "a.txt").write_text("a")
    chat.fail("upload", "forbidden")
    await bot.ask(chat.direct(), "go", Reply(calls=[("send_file", {"path": "a.txt"})]), "done")
    assert "a.txt could not be sent" in bot.texts(chat.direct())[0]


@pytest.mark.platforms("telegram")
async def test_a_file_that_holds_a_secret_is_not_sent(bot, chat):
    (bot.installation.workspace / "a.txt").write_text(bot.model.api_key)
    bot.model.script(Reply(calls=[("send_file", {"path": "a.txt"})]))
    await chat.say(chat.direct(), "go")
    await bot.sees(chat.direct(), "Not sent")
    assert files(chat, chat.direct()) == {}


@pytest.mark.parametrize("uploads", [True, False])
async def test_a_very_long_answer_comes_as_a_file_or_else_whole(bot, chat, uploads):
    chat.fail("upload", "forbidden", times=0 if uploads else None)
    answer = "".join(f"Line {n} of many.\n\n" for n in range(1000)) + "The end."
    bot.model.script(Reply(answer))
    await chat.say(room := chat.direct(), "go")
    await bot.sees(room, "are in answer.md" if uploads else "The end.")
    assert files(chat, room) == ({"answer.md": answer.encode()} if uploads else {})
    assert uploads or bot.count(room, "of many") == 1000


@pytest.mark.parametrize("lines", [2000, 50_000])
async def test_a_long_output_shows_its_ends_and_comes_whole_as_a_file(bot, chat, lines):
    await chat.say(room := chat.direct(), f"/run seq {lines}")
    await chat.press(await bot.card(room), "Allow")
    await bot.sees(room, f"{lines - 1}\n{lines}")
    assert files(chat, room)["output.txt"].split() == [b"%d" % n for n in range(1, lines + 1)]
    assert len(chat.posts(room)) == 3


async def test_a_huge_card_has_all_of_its_call_in_a_file(bot, chat):
    command = "echo " + "x" * 20_000
    card = await bot.propose(room := chat.direct(), command)
    assert files(chat, room) == {"request.txt": command.encode()}
    await chat.press(card, "Deny")
    await bot.sees(room, "Denied by")
    assert "are in request.txt" in card.text
