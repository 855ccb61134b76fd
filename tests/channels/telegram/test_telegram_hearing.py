import asyncio

import pytest

from channels.telegram import polling
from channels.telegram.platform import Settings, Telegram
from tests.support.ports import (
    RecordingInbox,
    RefusingProxy,
    failure,
    listening,
    saying,
)
from turngate import transfers
from turngate.blocks import SetupError
from turngate.chat import CommandSpec, Remark


async def test_a_topic_names_its_group_and_quotes_nothing(sim, inbox):
    room = sim.thread()
    heard = await inbox.hears(room)
    assert (heard.address.id, heard.address.room) == (f"{room.channel}/{room.thread}", room.channel)
    assert (heard.text, heard.mentioned, heard.quoting) == ("hello", True, None)


async def test_another_bot_is_a_service(sim, inbox):
    assert (await inbox.hears(sim.lobby(), user="ci", bot=True)).sender.kind == "service"
    assert (await inbox.hears(sim.lobby())).sender.kind == "person"


async def test_an_edit_has_the_id_of_its_message(sim, inbox):
    message_id = await sim.say(sim.lobby(), "helo")
    await sim.edit(message_id, "hello")
    first, second = await inbox.next(), await inbox.next()
    assert (first.text, first.edited) == ("helo", False)
    assert (second.id, second.text, second.edited) == (first.id, "hello", True)
    assert second.mentioned


async def test_a_reply_quotes_the_whole_message_or_the_chosen_part(sim, inbox):
    room = sim.lobby()
    original = await sim.say(room, "disk is full", user="teammate", mention=False)
    await inbox.next()
    assert (await inbox.hears(room, reply_to=original)).quoting == Remark(
        "Teammate", "disk is full"
    )
    await sim.quote(room, original, "full", "how so?")
    assert (await inbox.next()).quoting == Remark("Teammate", "full")


async def test_a_reply_to_the_bot_mentions_it(sim, port, inbox):
    room = sim.lobby()
    await port.post((await inbox.hears(room)).address, saying("Done."), "t")
    heard = await inbox.hears(room, mention=False, reply_to=sim.posts()[0])
    assert (heard.mentioned, heard.quoting.text) == (True, "Done.")


async def test_a_forward_is_neither_a_command_nor_a_mention(sim, inbox):
    await sim.forward(sim.lobby(), "/stop@turngate_bot", author="stranger")
    heard = await inbox.next()
    assert (heard.text, heard.mentioned) == ("", False)
    assert heard.quoting == Remark("Stranger", "/stop@turngate_bot")


@pytest.mark.parametrize(
    ("sent", "name", "media_type"),
    [
        ("a.jpg", "photo-100.jpg", "image/jpeg"),
        ("a.ogg", "voice-100.ogg", "audio/ogg"),
        ("a.webp", "sticker-100.webp", "image/webp"),
        ("a.mp4", "a.mp4", "video/mp4"),
        ("a.pdf", "a.pdf", "application/pdf"),
        ("Makefile", "Makefile", ""),
    ],
)
async def test_each_kind_of_file_has_a_name_and_a_type(sim, port, inbox, sent, name, media_type):
    (file,) = (await inbox.hears(sim.direct(), "", files={sent: b"bytes"})).attachments
    assert (file.name, file.media_type, file.size) == (name, media_type, 5)
    assert sim.settings()["token"] not in file.reference
    assert await port.download(file) == b"bytes"


async def test_the_messages_of_an_album_share_its_id(sim, inbox):
    first = await inbox.hears(sim.direct(), "compare", files={"a.jpg": b"a", "b.jpg": b"b"})
    second = await inbox.next()
    assert first.album == second.album != ""
    assert (first.text, second.text) == ("compare", "")


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("outage", "unavailable"),
        ("rate_limit", "unavailable"),
        ("lost_response", "unavailable"),
        ("hang", "unavailable"),
        ("forbidden", "rejected"),
    ],
)
async def test_a_failed_download_does_not_show_the_token(
    sim, port, inbox, monkeypatch, fault, kind
):
    if fault == "hang":
        monkeypatch.setattr(transfers, "TRANSFER_SECONDS", 0.05)
    (file,) = (await inbox.hears(sim.direct(), files={"a.pdf": b"pdf"})).attachments
    sim.fail("download", fault, times=None)
    error = await failure(port.download(file))
    assert error.kind == kind
    assert sim.settings()["token"].partition(":")[2] not in str(error)


async def test_a_download_stops_at_the_limit(sim, port, inbox, monkeypatch):
    (file,) = (await inbox.hears(sim.direct(), files={"a.pdf": b"12345"})).attachments
    monkeypatch.setattr(transfers, "MAX_DOWNLOAD_BYTES", 5)
    assert await port.download(file) == b"12345"
    monkeypatch.setattr(transfers, "MAX_DOWNLOAD_BYTES", 4)
    assert (await failure(port.download(file))).kind == "rejected"


async def test_a_command_from_the_menu_arrives_as_typed(sim, port, inbox):
    await port.register([CommandSpec("model", "x" * 300, "name")])
    await sim.command(sim.thread(), "model", "small")
    assert (await inbox.next()).text == "/model small"


@pytest.mark.parametrize("has_webhook", [False, True])
async def test_a_webhook_is_deleted_only_if_there_is_one(sim, port, has_webhook):
    sim.has_webhook = has_webhook
    for _ in range(2):
        async with listening(port, inbox := RecordingInbox(sim)):
            await inbox.hears(sim.direct())
    assert sim.calls["deleteWebhook"] == has_webhook


async def test_a_competing_poller_is_named(sim, port):
    rival = Telegram(Settings(**sim.settings()))
    async with listening(port, RecordingInbox(sim)) as first, listening(rival, RecordingInbox(sim)):
        assert "another program" in str(await failure(first))
    await rival.close()


async def test_a_hung_poll_is_abandoned_and_loses_nothing(sim, port, monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(polling, "POLL_MARGIN", 0.4)
    async with listening(port, inbox := RecordingInbox(sim)) as hung:
        sim.freeze_connection()
        await sim.say(sim.direct(), "anyone?")
        assert "in time" in str(await failure(hung))
    async with listening(port, inbox):
        assert (await inbox.next()).text == "anyone?"


async def test_calls_go_through_the_proxy_whose_refusal_shows_no_secret(sim, monkeypatch):
    token = sim.settings()["token"]
    async with RefusingProxy() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:password@"))
        port = Telegram(Settings(token, sim.url.replace("http", "https")))
        error = await failure(port.listen(RecordingInbox(sim)))
        await port.close()
    assert (proxy.seen, str(error)) == (["CONNECT"], "the proxy answered 407")


async def test_a_proxy_that_cannot_be_used_stops_the_channel_unless_it_is_exempt(
    sim, port, monkeypatch
):
    monkeypatch.setenv("ALL_PROXY", sim.url.replace("http", "socks5"))
    with pytest.raises(SetupError, match="HTTP proxy"):
        await asyncio.wait_for(port.listen(RecordingInbox(sim)), 20)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    async with listening(port, inbox := RecordingInbox(sim)):
        await inbox.hears(sim.direct())
