"""Slack and Telegram pushing to the public listener."""

import asyncio
import json
import logging
import os
import signal
import subprocess
import time

import aiohttp
import pytest

from gateway.public import publisher
from tests.support.programs import require
from tests.support.sshd import ssh_tunnel_settings
from turngate.blocks import SetupError
from turngate.stores import StoreError
from turngate.testing.slack.webhook import signed
from turngate.testing.telegram.webhook import SECRET_HEADER

both = pytest.mark.platforms("telegram", "slack")
telegram = pytest.mark.platforms("telegram")
slack = pytest.mark.platforms("slack")


@pytest.fixture
async def hooked(unstarted, chat, monkeypatch):
    """A bot that is set to use a webhook, and has yet to start."""
    monkeypatch.setattr(publisher, "REVIEW_SECONDS", 0.01)
    unstarted.settings.pop("app_token", None)
    unstarted.settings |= chat.webhook_settings()
    return unstarted


@pytest.fixture
async def bot(hooked):
    await hooked.start()
    return hooked


@pytest.fixture
async def tunnelled(hooked, installation, tmp_path):
    async with ssh_tunnel_settings(tmp_path) as installation.tables["tunnel"]:
        await hooked.start()
        yield hooked
        await installation.stop()


def public_url(bot):
    return bot.installation.core.services["public"].tunnel.url


def registered_url(chat):
    if chat.name == "telegram":
        return chat.webhook.get("url")
    return chat.manifest["settings"]["event_subscriptions"].get("request_url")


def kill_ssh(identity):
    """The one client that uses this test's key."""
    table = subprocess.check_output([require("ps"), "-Aww", "-o", "pid=,args="], text=True)
    rows = [line.split() for line in table.splitlines() if identity in line]
    (pid,) = [int(pid) for pid, program, *_ in rows if program.endswith("/ssh")]
    os.kill(pid, signal.SIGKILL)


async def status(method, url, **options):
    async with aiohttp.request(method, url, **options) as response:
        return response.status


def from_owner(chat, text):
    """The body of a direct message, as the platform would send it."""
    user = chat.user_id("owner")
    if chat.name == "telegram":
        who = {"id": int(user), "first_name": "Owner"}
        message = {"message_id": 777, "date": int(time.time()), "text": text, "from": who}
        payload = {"update_id": 777, "message": message | {"chat": who | {"type": "private"}}}
    else:
        event = {"type": "message", "user": user, "text": text, "ts": f"{time.time():.6f}"}
        payload = {"type": "event_callback", "event": event | {"channel": chat.direct().channel}}
    return json.dumps(payload).encode()


def credentials(chat, body):
    return signed(body) if chat.name == "slack" else {SECRET_HEADER: chat.webhook["secret_token"]}


async def push(chat, body, headers):
    headers = headers | {"Content-Type": "application/json"}
    return await status("POST", registered_url(chat), data=body, headers=headers)


@both
async def test_a_message_goes_through_the_ssh_tunnel_to_an_approved_call(tunnelled, chat):
    bot, room = tunnelled, chat.direct()
    assert registered_url(chat) == f"{public_url(bot)}/channels/{chat.name}"
    card = await bot.propose(room)
    assert bot.runs() == 0
    press = await chat.press(card, "Allow")
    await bot.heard(2)
    await chat.until(lambda: chat.acknowledged(press))
    assert bot.runs() == 1
    assert set(chat.pushes) == {200}


@both
async def test_a_killed_tunnel_comes_back_with_a_new_url_and_loses_no_message(tunnelled, chat):
    bot, room, old = tunnelled, chat.direct(), registered_url(chat)
    await bot.ask(room, "before", "first answer")
    kill_ssh(bot.installation.tables["tunnel"]["identity"])
    await bot.ask(room, "meanwhile", "second answer")
    await bot.ask(room, "after", "third answer")
    assert 0 in chat.pushes
    assert registered_url(chat) not in (old, None)
    assert len(bot.model.requests) == 3


@telegram
async def test_only_webhook_routes_answer_through_the_tunnel(tunnelled):
    paths = ("", "healthz", "metrics", "ws", "api/sessions", "probe/x", "hooks/x", "channels/web")
    for path in (*paths, "channels/telegram/more"):
        for method in ("GET", "POST"):
            assert await status(method, f"{public_url(tunnelled)}/{path}") == 404
    assert await status("GET", f"{public_url(tunnelled)}/channels/telegram") == 404
    assert await status("POST", f"{public_url(tunnelled)}/channels/Telegram") == 401


@telegram
async def test_the_listener_is_on_loopback_only_and_its_url_is_announced(bot, chat):
    assert public_url(bot).startswith("http://127.0.0.1:")
    assert any(registered_url(chat) in line for line in bot.installation.announced)


@both
async def test_a_message_pushed_three_times_is_one_turn(bot, chat):
    body = from_owner(chat, "only once")
    headers = credentials(chat, body)
    statuses = await asyncio.gather(push(chat, body, headers), push(chat, body, headers))
    assert [*statuses, await push(chat, body, headers)] == [200] * 3
    await bot.sees(chat.direct(), "only once")
    await bot.ask(chat.direct(), "next", "done")
    assert len(bot.model.requests) == 2


@both
async def test_a_message_is_acknowledged_while_a_turn_runs(bot, chat):
    gate = await bot.hold(chat.direct())
    said = await chat.say(chat.direct(), "one more thing")
    await chat.until(lambda: chat.acknowledged(said))
    gate.set()
    assert "one more thing" in " ".join(await bot.heard(2))


@both
async def test_a_message_without_the_right_secret_is_refused(bot, chat):
    body = from_owner(chat, "forged")
    wrong = [{}, {SECRET_HEADER: "wröng"}, signed(body, "wrong"), signed(b"another body")]
    wrong += [signed(body, age=600), signed(body) | {"X-Slack-Request-Timestamp": "soon"}]
    assert {await push(chat, body, headers) for headers in wrong} == {401}
    await bot.ask(chat.direct(), "real", "done")
    assert "forged" not in " ".join(await bot.heard(1))


@both
async def test_an_authentic_body_that_makes_no_sense_is_refused(bot, chat):
    for body in (b"", b"[]", b"\xff{"):
        assert await push(chat, body, credentials(chat, body)) == 400


@both
async def test_a_message_that_cannot_be_stored_is_not_acknowledged(bot, chat, monkeypatch):
    async def full(changes):
        raise StoreError("the disk is full")

    await bot.ask(chat.direct(), "hello", "hi")
    await bot.settled()
    body = from_owner(chat, "keep me")
    with monkeypatch.context() as patch:
        patch.setattr(bot.installation.core.store, "commit", full)
        assert await push(chat, body, credentials(chat, body)) == 503
    assert await push(chat, body, credentials(chat, body)) == 200
    await bot.sees(chat.direct(), "keep me")


@telegram
async def test_a_webhook_bot_never_polls_or_deletes_its_webhook(bot, chat):
    for text in ("one", "two", "three"):
        bot.installation.clock.skip(120)
        await bot.ask(chat.direct(), text)
    await bot.installation.stop()
    assert (chat.calls["getUpdates"], chat.calls["deleteWebhook"]) == (0, 0)
    assert chat.calls["setWebhook"] == 1


@telegram
async def test_registration_waits_for_the_name_and_keeps_what_is_pending_in_order(hooked, chat):
    chat.unresolved = 1
    for text in ("first", "second", "third"):
        await chat.say(chat.direct(), text)
    await hooked.start()
    await hooked.sees(chat.direct(), "third")
    heard = " ".join(await hooked.heard(len(hooked.model.requests)))
    assert heard.index("first") < heard.index("second") < heard.index("third")
    assert (chat.calls["setWebhook"], chat.webhook["max_connections"]) == (2, 1)


@telegram
async def test_switching_transports_loses_nothing(bot, chat):
    for transport in ("Polling", " WEBHOOK ", "polling"):
        bot.settings["transport"] = transport
        await asyncio.gather(bot.installation.reload(), chat.say(chat.direct(), f"to {transport}!"))
        await bot.sees(chat.direct(), f"to {transport}!")
        await chat.until(lambda: chat.has_webhook == ("WEB" in bot.settings["transport"]))


@slack
async def test_switching_to_the_socket_and_back_loses_nothing(bot, chat):
    await bot.ask(room := chat.direct(), "pushed")
    chat.manifest["settings"]["socket_mode_enabled"] = True  # as the owner does by hand
    bot.settings["app_token"] = chat.settings()["app_token"]
    for transport in ("socket", "webhook"):
        bot.settings["transport"] = transport
        await asyncio.gather(bot.installation.reload(), chat.say(room, f"to {transport}!"))
        await bot.sees(room, f"to {transport}!")
    await chat.until(lambda: not chat.manifest["settings"]["socket_mode_enabled"])
    await bot.ask(room, "pushed again")
    assert len(bot.model.requests) == 4


@telegram
async def test_a_channel_that_a_reload_restarts_gets_the_same_url(bot, chat):
    url = registered_url(chat)
    bot.settings["api_url"] += "/"
    await bot.installation.reload()
    await bot.ask(chat.direct(), "still there?", "yes")
    assert (registered_url(chat), chat.calls["setWebhook"]) == (url, 2)


@slack
async def test_a_slash_command_arrives_on_the_same_route(bot, chat):
    await chat.command(chat.direct(), "help")
    await bot.sees(chat.direct(), "stop")


@slack
async def test_the_rotated_token_outlives_a_restart_and_is_never_logged(hooked, chat, caplog):
    caplog.set_level(logging.DEBUG, "slack_sdk")
    caplog.set_level(logging.DEBUG, "gateway")
    await hooked.start()
    await hooked.installation.stop()
    hooked.installation.clock.skip(13 * 3600)
    await hooked.start()
    await chat.until(lambda: chat.calls["apps.manifest.update"] == 2)
    assert chat.calls["tooling.tokens.rotate"] == 2
    assert chat.refresh_token not in caplog.text
    stored = b"".join(one.read_bytes() for one in hooked.installation.folder.rglob("*.db*"))
    assert b"slack-config-token" in stored and chat.refresh_token.encode() not in stored
    assert chat.config_token not in hooked.installation.core.secrets.mask(chat.config_token)


@slack
@pytest.mark.parametrize("refresh_token", ["", "xoxe-1-already-spent"])
async def test_without_a_working_token_the_owner_is_shown_the_url(hooked, chat, refresh_token):
    hooked.settings["config_refresh_token"] = refresh_token
    await hooked.installation.start()
    notice = await hooked.sees(chat.direct(), "Request URL")
    url = f"{public_url(hooked)}/channels/slack"
    assert url in notice.text
    assert ("invalid_refresh_token" in notice.text) == bool(refresh_token)
    assert not hooked.installation.core.lines["slack"].online
    await chat.say(chat.direct(), "while it was deaf")
    await chat.enter_url(url)
    await hooked.sees(chat.direct(), "while it was deaf")


@slack
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"signing_secret": ""}, "signing_secret"),
        ({"app_id": ""}, "app_id"),
        ({"transport": "socket"}, "app_token"),
        ({"transport": "webhooks"}, '"socket" or "webhook"'),
    ],
)
async def test_settings_that_cannot_work_name_the_cause(hooked, change, cause):
    hooked.settings |= change
    with pytest.raises(SetupError, match=cause):
        await hooked.start()


@telegram
async def test_a_reload_changes_hooks_and_leaves_the_tunnel_alone(bot, chat):
    installation, url = bot.installation, f"{public_url(bot)}/hooks/deploy"
    hook = {"verify": "bearer", "to": f"telegram:{chat.user_id('owner')}", "prompt": "deployed"}

    async def post(secret):
        return await status("POST", url, json={}, headers={"Authorization": f"Bearer {secret}"})

    for secret in ("the-first-secret", "the-second-secret"):
        installation.tables["hooks.deploy"] = hook | {"secret": secret}
        await installation.reload()
        assert await post(secret) == 202
    assert await post("the-first-secret") == 401
    del installation.tables["hooks.deploy"]
    await installation.reload()
    assert await post("the-second-secret") == 404
    assert chat.calls["setWebhook"] == 1
