"""The chat port for Slack."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from channels.slack import events, render, socket
from channels.slack.api import BAD_TOKEN, Json, checked, paged
from turngate.blocks import SetupError, setting
from turngate.chat import Action, Address, Budget, ChatError, Inbound, Inbox, Outgoing
from turngate.principals import Principal
from turngate.tasks import Tasks

CALL_SECONDS = 20
METADATA_TYPE = "turngate_post"
ROOM_TYPES = "im,mpim,private_channel,public_channel"


@dataclass(frozen=True, slots=True)
class Settings:
    bot_token: str = setting(env="SLACK_BOT_TOKEN", secret=True)
    app_token: str = setting(env="SLACK_APP_TOKEN", secret=True)
    api_url: str = "https://slack.com/api/"

    def __post_init__(self) -> None:
        if self.bot_token.startswith("xapp-") or not self.app_token.startswith("xapp-"):
            raise ValueError("`bot_token` begins with xoxb- and `app_token` with xapp-.")


class Slack:
    weigh = staticmethod(render.weigh)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._me = ""
        self._tasks = Tasks()

    @cached_property
    def _web(self) -> AsyncWebClient:
        http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(CALL_SECONDS),
        )
        url = f"{self._settings.api_url.rstrip('/')}/"
        # Left alone, the SDK repeats a post whose connection dropped, and so may post it twice.
        return AsyncWebClient(self._settings.bot_token, url, session=http, retry_handlers=[])

    async def listen(self, inbox: Inbox) -> None:
        app_token = self._settings.app_token
        me = await _log_in(self._web.auth_test(), "bot_token", "OAuth & Permissions")
        opening = self._web.apps_connections_open(app_token=app_token)
        link = await _log_in(opening, "app_token", "Basic Information")
        self._me = me["user_id"]

        async def on_event(event: Json) -> None:
            is_message = event["type"] in ("message", "app_mention")
            if is_message and (message := events.inbound(event, event["channel"], self._me)):
                await inbox.receive(message)

        async def on_press(body: Json) -> None:
            user = body["user"]
            presser = Principal("slack", user["id"], user.get("username") or user["id"])
            if told := await inbox.press(body["actions"][0]["action_id"], presser):
                self._tasks.spawn(self._whisper(body, told))

        app = socket.bolt_app(self._web, me, on_event, on_press)
        account = f"@{me['user']} in {me['team']}"
        await socket.stay_connected(app, link["url"], app_token, lambda: inbox.connected(account))

    async def _whisper(self, press: Json, text: str) -> None:
        await self._web.chat_postEphemeral(
            channel=press["channel"]["id"],
            user=press["user"]["id"],
            thread_ts=press.get("message", {}).get("thread_ts"),
            text=render.literal(text),
        )

    def budgets(self, action: Action, address: Address) -> Sequence[Budget]:
        """About 1 post a second in a channel. The rest are Tier 3: 50 a minute in a workspace."""
        if action == "post":
            return (Budget(f"post/{_channel(address)}", 0.9, 3),)
        return (Budget(action, 38 / 60, 12),)

    async def post(self, address: Address, message: Outgoing, tag: str) -> str:
        posting = self._web.chat_postMessage(
            channel=_channel(address),
            thread_ts=_thread(address),
            metadata={"event_type": METADATA_TYPE, "event_payload": {"tag": tag}},
            unfurl_links=False,
            unfurl_media=False,
            **render.render(message),
        )
        return str((await checked(posting))["ts"])

    async def edit(self, address: Address, post_id: str, message: Outgoing) -> None:
        content = render.render(message)
        await checked(self._web.chat_update(channel=_channel(address), ts=post_id, **content))

    async def delete(self, address: Address, post_id: str) -> None:
        await checked(self._web.chat_delete(channel=_channel(address), ts=post_id))

    async def find(self, address: Address, tag: str, previous: str, since: float) -> str | None:
        for message in await self._read(address, max(since, float(previous or 0))):
            payload = message.get("metadata", {}).get("event_payload", {})
            if message.get("user") == self._me and payload.get("tag") == tag:
                return str(message["ts"])
        return None

    async def rooms(self, since: float) -> Sequence[Address]:
        joined = await paged(
            self._web.users_conversations, "channels", types=ROOM_TYPES, exclude_archived=True
        )
        return [Address(room["id"]) for room in joined]

    async def missed(self, address: Address, since: float) -> Sequence[Inbound]:
        channel, messages = _channel(address), await self._read(address, since)
        if not _thread(address):  # a channel's history leaves out the replies in its threads
            for root in [message for message in messages if message.get("reply_count")]:
                messages += await self._read(Address(f"{channel}/{root['ts']}"), since)
        found = (events.inbound(message, channel, self._me) for message in messages)
        fresh = {one.id: one for one in found if one and one.sent_at > since}
        return sorted(fresh.values(), key=lambda one: one.sent_at)

    async def _read(self, address: Address, since: float) -> list[Json]:
        where = {
            "channel": _channel(address),
            "oldest": f"{since:.6f}",
            "include_all_metadata": True,
        }
        if thread := _thread(address):
            return await paged(self._web.conversations_replies, "messages", ts=thread, **where)
        return await paged(self._web.conversations_history, "messages", **where)

    async def close(self) -> None:
        await self._tasks.close()
        if self._web.session:
            await self._web.session.close()


async def _log_in(call: Awaitable[AsyncSlackResponse], key: str, page: str) -> Any:
    try:
        return (await checked(call)).data
    except ChatError as error:
        if str(error) not in BAD_TOKEN | {"missing_scope"}:
            raise
        raise SetupError(
            f"Slack does not accept `{key}` ({error}). Copy it again from your app's “{page}” page."
        ) from None


def _channel(address: Address) -> str:
    return address.id.partition("/")[0]


def _thread(address: Address) -> str | None:
    return address.id.partition("/")[2] or None
