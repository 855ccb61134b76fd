"""Slack's part in `turngate init` and `turngate doctor`."""

import asyncio
import json
from collections.abc import AsyncIterator
from functools import partial
from urllib.parse import quote

from channels.slack.api import Api, Json, Refused, checked
from channels.slack.platform import Settings
from turngate.chat import ChatError
from turngate.onboarding import BadSecret, Finding, Guide, NoAnswer, Situation

# Without one of the first the bot is deaf or mute somewhere. The others each cost one feature.
VITAL_SCOPES = (
    "app_mentions:read",
    "chat:write",
    "channels:history",
    "groups:history",
    "im:history",
    "mpim:history",
)
OTHER_SCOPES = {
    "catch up after an outage": ("channels:read", "groups:read", "im:read", "mpim:read"),
    "take /turngate": ("commands",),
    "send approvals in private": ("im:write",),
    "read files": ("files:read",),
    "send files": ("files:write",),
    "show that it is working": ("reactions:write",),
    "know people's names": ("users:read",),
    "admit a user group": ("usergroups:read",),
}
EVENTS = ("app_mention", "message.channels", "message.groups", "message.im", "message.mpim")
ABOUT = "An AI agent that asks before it acts"
BOT_TOKEN_FIX = "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page."
APP_TOKEN_FIX = (
    "Under Basic Information, make an app-level token (xapp-…) with the scope connections:write."
)
SIGNING_FIX = "Copy the Signing Secret from the app's Basic Information page."


def manifest(*, socket_mode: bool = True) -> Json:
    """Without Socket Mode, Slack takes events and presses only together with a URL for them."""
    scopes = [*VITAL_SCOPES, *(one for group in OTHER_SCOPES.values() for one in group)]
    features: Json = {
        "bot_user": {"display_name": "turngate"},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
    }
    settings: Json = {"socket_mode_enabled": socket_mode}
    if socket_mode:
        features["slash_commands"] = [{"command": "/turngate", "description": "Command the agent"}]
        settings["interactivity"] = {"is_enabled": True}
        settings["event_subscriptions"] = {"bot_events": EVENTS}
    return {
        "display_information": {"name": "turngate", "description": ABOUT},
        "features": features,
        "oauth_config": {"scopes": {"bot": scopes}},
        "settings": settings,
    }


def setup(guide: Guide) -> None:
    url, by_webhook = guide.value("api_url"), guide.value("transport").lower() == "webhook"
    compact = json.dumps(manifest(socket_mode=not by_webhook), separators=(",", ":"))
    link = f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe=':,')}"
    guide.link("If you have no Slack app yet, create it here, then install it:", link)
    guide.say(BOT_TOKEN_FIX)
    guide.secret("bot_token", "Bot token", partial(_check_bot_token, url))
    if by_webhook:
        guide.say(SIGNING_FIX)
        guide.secret("signing_secret", "Signing secret", _take_signing_secret)
    else:
        guide.say(APP_TOKEN_FIX)
        guide.secret("app_token", "App token", partial(_check_app_token, url))


async def diagnose(settings: Settings, situation: Situation) -> AsyncIterator[Finding]:
    who, granted = await _identify(settings.api_url, settings.bot_token)
    yield Finding("ok", who)
    for finding in _scope_findings(granted):
        yield finding
    if not settings.uses_webhook:
        yield Finding("ok", await _check_app_token(settings.api_url, settings.app_token))


def _scope_findings(granted: set[str]) -> list[Finding]:
    fix = "Under OAuth & Permissions, add {} to the bot's scopes, and reinstall the app.".format
    if not granted:
        unknown = "Slack did not say which scopes the app has."
        return [Finding("warning", unknown, "Compare them with the manifest of `turngate init`.")]
    findings = []
    if missing := ", ".join(one for one in VITAL_SCOPES if one not in granted):
        findings.append(
            Finding("failure", "The bot cannot hear or answer everywhere.", fix(missing))
        )
    for feature, scopes in OTHER_SCOPES.items():
        if missing := ", ".join(one for one in scopes if one not in granted):
            findings.append(Finding("warning", f"The bot cannot {feature}.", fix(missing)))
    return findings or [Finding("ok", "The app has every scope that it needs.")]


async def _check_bot_token(url: str, token: str) -> str:
    return (await _identify(url, token))[0]


async def _identify(url: str, token: str) -> tuple[str, set[str]]:
    if not token.startswith(("xoxb-", "xoxe.xoxb-")):
        raise BadSecret(f"That is not a bot token. {BOT_TOKEN_FIX}")
    me, scopes = await _call(url, token, "auth.test", BOT_TOKEN_FIX)
    return f"The bot is @{me['user']} in {me['team']}.", scopes


async def _check_app_token(url: str, token: str) -> str:
    """The address that this gets is never dialled, so no event is drawn away from a gateway."""
    if not token.startswith("xapp-"):
        raise BadSecret(f"That is not an app-level token. {APP_TOKEN_FIX}")
    await _call(url, token, "apps.connections.open", APP_TOKEN_FIX)
    return "The app token can open a socket."


async def _take_signing_secret(secret: str) -> str:
    if secret.startswith(("xox", "xapp-")):
        raise BadSecret(f"That is a token. {SIGNING_FIX}")
    return "Kept. Only a request from Slack can prove a signing secret."


async def _call(url: str, token: str, method: str, fix: str) -> tuple[Json, set[str]]:
    """The reply, and the token's scopes, which Slack gives only in a header."""
    api = Api(token, url)
    async with api.http:
        call = asyncio.ensure_future(api.web.api_call(method))
        try:
            reply = await checked(call)
        except Refused as error:
            raise BadSecret(f"Slack does not accept the token ({error.code}). {fix}") from None
        except ChatError as error:
            raise NoAnswer(f"Slack did not answer ({error}). Check the network.") from None
    header = call.result().headers.get("X-OAuth-Scopes", "")
    return reply, {*header.replace(",", " ").split()}
