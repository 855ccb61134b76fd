import asyncio

import pytest

from channels.discord import client
from channels.discord.platform import Discord, Settings
from tests.support.ports import (
    RecordingInbox,
    RefusingProxy,
    failure,
    listening,
    most_calls,
    saying,
)
from turngate import transfers
from turngate.chat import Address, CommandSpec, Remark

MENU = [CommandSpec("stop", "Stop the turn"), CommandSpec("model", "x" * 200, "Name")]


async def test_only_the_first_message_opens_a_thread_and_all_name_its_channel(sim, inbox):
    room = sim.thread()
    first, second = await inbox.hears(room), await inbox.hears(room)
    assert (first.opening, second.opening, second.edited) == (True, False, False)
    assert first.address.id == second.address.id == room.thread
    assert first.address.room == second.address.room == room.channel


async def test_bots_and_webhooks_are_services_and_our_own_posts_are_not_heard(sim, port, inbox):
    heard = await inbox.hears(room := sim.thread(), user="ci", bot=True)
    post_id = await port.post(heard.address, saying("Mine"), "t")
    await port.edit(heard.address, post_id, saying("Still mine"))
    await sim.alert(room, {"title": "Build failed", "fields": [{"name": "Job", "value": "lint"}]})
    alert = await inbox.next()
    assert (heard.sender.kind, alert.sender.kind) == ("service", "service")
    assert alert.text == "Build failed\nJob: lint"


@pytest.mark.parametrize("place", ["direct", "thread"])
async def test_an_edit_has_the_id_and_the_address_of_its_message(sim, inbox, place):
    first = await inbox.hears(getattr(sim, place)(), "helo")
    await sim.edit(first.id, "hello")
    edit = await inbox.next()
    assert (edit.id, edit.address.id) == (first.id, first.address.id)
    assert (edit.text, edit.edited, edit.mentioned) == ("hello", True, first.mentioned)


async def test_a_reply_quotes_its_original(sim, inbox):
    original = await inbox.hears(sim.lobby(), "disk is full", user="teammate", mention=False)
    reply = await inbox.hears(sim.lobby(), reply_to=original.id, mention=False)
    assert (reply.quoting, reply.mentioned) == (Remark("Teammate", "disk is full"), False)


async def test_a_forward_is_never_a_command(sim, inbox):
    await sim.forward(sim.direct(), "/stop", author="stranger")
    heard = await inbox.next()
    assert (heard.text, heard.quoting.text) == ("", "/stop")


async def test_a_message_is_fetched_again_only_once_its_link_has_expired(sim, port, inbox):
    heard = await inbox.hears(sim.thread(), files={"a b.pdf": b"pdf", "c": b"12"})
    pdf, other = heard.attachments
    assert (pdf.name, pdf.media_type, pdf.size) == ("a b.pdf", "application/pdf", 3)
    assert (await port.download(pdf), sim.calls["get_message"]) == (b"pdf", 0)
    sim.expire_links()
    assert (await port.download(other), sim.calls["get_message"]) == (b"12", 1)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("outage", "unavailable"), ("rate_limit", "unavailable"), ("forbidden", "rejected")],
)
async def test_an_error_page_is_not_taken_for_the_file(sim, port, inbox, fault, kind):
    (file,) = (await inbox.hears(sim.direct(), files={"a.pdf": b"pdf"})).attachments
    sim.fail("download", fault, times=None)
    assert (await failure(port.download(file))).kind == kind


async def test_a_download_stops_at_the_limit(sim, port, inbox, monkeypatch):
    (file,) = (await inbox.hears(sim.direct(), files={"a.pdf": b"12345"})).attachments
    monkeypatch.setattr(transfers, "MAX_DOWNLOAD_BYTES", 4)
    assert (await failure(port.download(file))).kind == "rejected"


@pytest.mark.parametrize("place", ["direct", "thread"])
async def test_a_command_joins_its_conversation_and_is_echoed_in_private(sim, port, inbox, place):
    await port.register(MENU)
    assert sim.commands == ["stop", "model"]
    first = await inbox.hears(room := getattr(sim, place)())
    await sim.command(room, "model", "@everyone")
    heard = await inbox.next()
    assert (heard.text, heard.address.id) == ("/model @everyone", first.address.id)
    assert heard.mentioned and heard.address.direct == first.address.direct
    assert await sim.until(lambda: sim.whispers) == [(heard.sender.id, heard.text)]
    assert (sim.posts(), await port.find(heard.address, "t", "", 0)) == ([], None)


async def test_a_command_in_a_text_channel_is_answered_there(sim, port, inbox):
    await port.register(MENU)
    await sim.command(room := sim.lobby(), "stop")
    heard = await inbox.next()
    assert (heard.text, heard.address) == ("/stop", Address(room.channel))
    await port.post(heard.address, saying("Stopped"), "t")
    assert [post.text for post in sim.posts(room)] == ["Stopped"]


async def test_a_command_is_not_acknowledged_before_it_is_stored(sim, port, inbox):
    storing, stored = asyncio.Event(), asyncio.Event()

    async def receive(message):
        storing.set()
        await stored.wait()

    inbox.receive = receive
    await port.register(MENU)
    await sim.command(sim.direct(), "stop")
    await storing.wait()
    await port.register(MENU)  # a round trip, which an early answer would have beaten
    assert not sim.whispers
    stored.set()
    await sim.until(lambda: sim.whispers)


async def test_a_socket_that_goes_silent_is_resumed_with_no_new_login(sim, port, monkeypatch):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.5)
    sim.heartbeat_seconds = 0.1
    async with listening(port, inbox := RecordingInbox(sim)):
        sim.freeze_connection()
        assert (await inbox.hears(sim.direct(), "anyone?")).text == "anyone?"
    assert sim.calls["resume"] and sim.calls["identify"] == len(inbox.spent) == 1


async def test_a_refused_resume_leads_to_a_login_that_is_counted(sim, inbox):
    sim.resumable = False
    await sim.drop_connection()
    await sim.until(lambda: inbox.connections == 2)
    await inbox.hears(sim.direct())
    assert sim.calls["identify"] == len(inbox.spent) == 2
    assert inbox.spent[0].burst > 30 and most_calls(inbox.spent[0], 86_400) <= 500


async def test_a_long_wait_for_a_login_is_not_spent_on_an_open_socket(sim, port, monkeypatch):
    monkeypatch.setattr(client, "LOGIN_WAIT", 0)
    async with listening(port, inbox := RecordingInbox(sim)) as task:
        inbox.spend = lambda budget: asyncio.Event().wait()
        sim.resumable = False
        await sim.drop_connection()
        assert "too many logins" in str(await failure(task))
    assert sim.calls["identify"] == 1


async def test_calls_go_through_the_proxy_whose_refusal_shows_no_secret(sim, monkeypatch):
    async with RefusingProxy() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:password@"))
        port = Discord(Settings(sim.settings()["token"], sim.url.replace("http", "https")))
        error = await failure(port.listen(RecordingInbox(sim)))
    assert (proxy.seen, str(error)) == (["CONNECT"], "the proxy answered 407")
