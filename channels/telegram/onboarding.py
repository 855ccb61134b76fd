"""Telegram's part in `turngate init` and `turngate doctor`."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from channels.telegram.api import RIVAL, Api, BadToken, Json
from channels.telegram.platform import Settings
from turngate.chat import ChatError
from turngate.onboarding import BadSecret, Finding, Guide, NoAnswer, Situation
from turngate.webhooks import wants_webhook

LISTEN_SECONDS = 4  # for a rival to come back after our poll has ended its own
TOKEN = re.compile(r"\d+:[\w-]+")
TOKEN_FIX = "Copy it again from @BotFather."
PRIVACY = Finding(
    "warning",
    "Privacy mode is on: in groups the bot hears only commands and replies to it.",
    "Send /setprivacy to @BotFather, choose Disable and add the bot again, or make it an admin.",
)


def setup(guide: Guide) -> None:
    url, me = guide.value("api_url"), Json()

    async def check(token: str) -> str:
        async with _calling(url, token) as api:
            me.update(await api.call("getMe"))
        return f"The bot is @{me['username']}."

    guide.link("If you have no bot yet, send /newbot to @BotFather:", "https://t.me/BotFather")
    guide.secret("token", "Bot token", check)
    if me and not me.get("can_read_all_group_messages"):
        guide.say(f"{PRIVACY.text} {PRIVACY.fix}")
    if me:
        guide.link("Your bot is here:", f"https://t.me/{me['username']}", qr=True)


async def diagnose(settings: Settings, situation: Situation) -> AsyncIterator[Finding]:
    async with _calling(settings.api_url, settings.token) as api:
        me = await api.call("getMe")
        yield Finding("ok", f"The bot is @{me['username']}.")
        hears_all = me.get("can_read_all_group_messages")
        yield Finding("ok", "Privacy mode is off.") if hears_all else PRIVACY
        webhook = await api.call("getWebhookInfo")
        if wants_webhook(settings.transport, "polling"):
            yield _own_webhook(webhook, situation)
        elif webhook["url"]:
            yield _other_webhook(webhook)
        elif situation.serving:
            yield Finding("ok", "No webhook is set. The running gateway logs any other poller.")
        else:
            yield await _other_poller(api)


def _own_webhook(webhook: Json, situation: Situation) -> Finding:
    if not situation.serving:
        return Finding("ok", "The gateway sets the webhook when it starts.")
    if not webhook["url"]:
        fix = "See the log for the tunnel's state, and stop any program that polls with this token."
        return Finding("failure", "The gateway is running, but no webhook is set.", fix)
    if webhook.get("pending_update_count") and (error := webhook.get("last_error_message")):
        cause = f"Telegram cannot deliver to {_host(webhook)}: {error}."
        return Finding("failure", cause, "Check the tunnel, and that this address is its own.")
    return Finding("ok", f"Messages go to the webhook at {_host(webhook)}.")


def _other_webhook(webhook: Json) -> Finding:
    return Finding(
        "failure",
        f"A webhook at {_host(webhook)} takes the bot's messages.",
        "Stop the program that set it, or give each a bot of its own. A start removes it.",
    )


def _host(webhook: Json) -> str | None:
    return urlsplit(webhook["url"]).hostname  # the path is often a secret


async def _other_poller(api: Api) -> Finding:
    """With no offset a poll confirms nothing, and with no filter it keeps the one that is set."""
    try:
        await api.call("getUpdates", limit=1, timeout=LISTEN_SECONDS)
    except ChatError as error:
        if str(error) != RIVAL:
            raise
        cause = "Another program is reading this bot's messages."
        return Finding("failure", cause, "Stop it, or give each a bot of its own.")
    return Finding("ok", "No webhook is set, and no other poller was seen.")


@asynccontextmanager
async def _calling(url: str, token: str) -> AsyncIterator[Api]:
    if not TOKEN.fullmatch(token):
        raise BadSecret(f"A bot's token looks like 123456:ABC-def. {TOKEN_FIX}")
    api = Api(token, url.rstrip("/"))
    try:
        yield api
    except BadToken as error:
        raise BadSecret(f"{error}. {TOKEN_FIX}") from None
    except ChatError as error:
        raise NoAnswer(f"Telegram did not answer ({error}). Check the network.") from None
    finally:
        await api.close()
