"""Discord's part in `turngate init` and `turngate doctor`."""

from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import discord

from channels.discord.errors import translated
from channels.discord.platform import Settings
from turngate.chat import ChatError
from turngate.onboarding import BadSecret, Finding, Guide, NoAnswer, Situation
from turngate.proxies import proxy_for

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    create_public_threads=True,
    send_messages_in_threads=True,
    read_message_history=True,
    attach_files=True,
)
CONTENT_INTENT = discord.ApplicationFlags(
    gateway_message_content=True, gateway_message_content_limited=True
).value  # either will do; the second is the toggle that a small bot gets
PORTAL = "https://discord.com/developers/applications"
APPLICATION, SERVERS = "/oauth2/applications/@me", "/users/@me/guilds"
USER_AGENT = f"DiscordBot (https://github.com/Rapptz/discord.py, {discord.__version__})"


def setup(guide: Guide) -> None:
    url, application = guide.value("api_url"), dict[str, Any]()

    async def check(token: str) -> str:
        application.update(await _get(url, token, APPLICATION))
        return f"The bot is {application['name']}."

    guide.link("If you have no Discord application yet, create one here:", PORTAL)
    guide.say("On its Bot page, turn on Message Content Intent, then reset and copy the token.")
    guide.secret("token", "Bot token", check)
    if not application:
        guide.say("`turngate doctor` will show the invite link, once Discord answers.")
        return
    for problem in _problems(application):
        guide.say(f"{problem.text} {problem.fix}")
    guide.link("Invite the bot to your server:", _invitation(application))


async def diagnose(settings: Settings, situation: Situation) -> AsyncIterator[Finding]:
    """It opens no socket, which would spend one of the day's logins."""
    application = await _get(settings.api_url, settings.token, APPLICATION)
    yield Finding("ok", f"The bot is {application['name']}.")
    for finding in _problems(application) or [Finding("ok", "Message Content Intent is on.")]:
        yield finding
    if servers := await _get(settings.api_url, settings.token, SERVERS):
        yield Finding("ok", f"It is in {len(servers)} server{'s' * (len(servers) > 1)}.")
    else:
        yield Finding("failure", "The bot is in no server.", f"Open {_invitation(application)}")


def _problems(application: dict[str, Any]) -> list[Finding]:
    page, problems = f"{PORTAL}/{application['id']}", []
    if not application.get("flags", 0) & CONTENT_INTENT:
        cause = "Message Content Intent is off, so the bot cannot connect."
        problems.append(Finding("failure", cause, f"Turn it on at {page}/bot"))
    if application.get("interactions_endpoint_url"):
        cause = "Button presses go to another address, so nothing can be approved."
        fix = f"Clear Interactions Endpoint URL at {page}/information"
        problems.append(Finding("failure", cause, fix))
    return problems


def _invitation(application: dict[str, Any]) -> str:
    scopes = ("bot", "applications.commands")
    return discord.utils.oauth_url(application["id"], permissions=PERMISSIONS, scopes=scopes)


async def _get(url: str, token: str, path: str) -> Any:
    headers = {"Authorization": f"Bot {token}", "User-Agent": USER_AGENT}
    try:
        with translated():
            async with (
                aiohttp.ClientSession(proxy=proxy_for(url)) as http,
                http.get(url.rstrip("/") + path, headers=headers, allow_redirects=False) as reply,
            ):
                if reply.status == 401:
                    fix = "Reset it on the Bot page of the developer portal."
                    raise BadSecret(f"Discord does not accept the token. {fix}")
                if reply.status != 200:
                    raise ChatError(f"HTTP {reply.status}", "unavailable")
                return await reply.json()
    except ChatError as error:
        raise NoAnswer(f"Discord did not answer ({error}). Check the network.") from None
