"""Slack's Web API. Errors are `ok: false` under HTTP 200, except for outages and rate limits."""

import math
from collections.abc import Awaitable, Callable
from decimal import Decimal
from typing import Literal

from aiohttp import web

from turngate.testing.chat import BOT_NAME, Action, Json, Post, json_reply, read_arguments
from turngate.testing.slack.content import MAX_POSTED_TEXT, MAX_UPDATED_TEXT, read_content, refuse
from turngate.testing.slack.workspace import (
    APP_ID,
    BOT_ID,
    BOT_USER_ID,
    TEAM_ID,
    SlackWorkspace,
    timestamp,
)

BOT_TOKEN = "xoxb-simulated-slack-bot-token"
APP_TOKEN = "xapp-1-simulated-slack-app-token"
DEFAULT_PAGE = 100

# (calls, seconds), for each method across the workspace. Posts are "about one a second" a channel.
TIER_3 = (50, 60)
TIER_4 = (100, 60)
RATES = {
    "chat.postMessage": (3, 3),
    "chat.update": TIER_3,
    "chat.delete": TIER_3,
    "chat.postEphemeral": TIER_4,
    "conversations.history": TIER_3,
    "conversations.replies": TIER_3,
    "users.conversations": TIER_3,
    "users.info": TIER_4,
}


class SlackSimulator(SlackWorkspace):
    page_size = 999
    """The most that one page holds, whatever `limit` asks for."""

    def settings(self) -> dict[str, str]:
        return {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN, "api_url": f"{self.url}/api/"}

    def routes(self, app: web.Application) -> None:
        app.router.add_route("*", "/api/{method}", self._call)
        app.router.add_get("/link", self._link)

    async def _call(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        methods: dict[str, tuple[Callable[[Json], Awaitable[Json]], Action | None]] = {
            "auth.test": (self._identify, None),
            "apps.connections.open": (self._open_connection, None),
            "chat.postMessage": (self._post, "post"),
            "chat.update": (self._update, "edit"),
            "chat.delete": (self._delete, "delete"),
            "chat.postEphemeral": (self._whisper, None),
            "conversations.history": (self._history, "history"),
            "conversations.replies": (self._replies, "history"),
            "users.conversations": (self._conversations, None),
            "users.info": (self._user_info, None),
        }
        handler, action = methods.get(method, (None, None))

        async def perform() -> web.Response:
            if handler is None:
                raise refuse("unknown_method")
            arguments = await read_arguments(request, ("blocks", "metadata"))
            if rate := RATES.get(method):
                scope = arguments["channel"] if action == "post" else TEAM_ID
                self._spend([self._window(rate, method, scope)])
            return json_reply({"ok": True} | await handler(arguments))

        return await self._serve(request, method, perform, action)

    def _authorize(self, request: web.Request, method: str) -> None:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not token:
            raise refuse("not_authed")
        if token not in (BOT_TOKEN, APP_TOKEN):
            raise refuse("invalid_auth", violation=False)
        if (token == APP_TOKEN) != (method == "apps.connections.open"):
            raise refuse("not_allowed_token_type")

    def _error(self, kind: Literal["outage", "forbidden", "malformed"]) -> web.Response:
        if kind == "outage":
            return json_reply({"ok": False, "error": "service_unavailable"}, 503)
        return refuse("not_in_channel" if kind == "forbidden" else "invalid_arguments").response

    def _too_many_requests(self, wait: float) -> web.Response:
        headers = {"Retry-After": str(math.ceil(wait))}
        return json_reply({"ok": False, "error": "ratelimited"}, 429, headers)

    async def _identify(self, arguments: Json) -> Json:
        team = {"url": "https://simulated.slack.example/", "team": "Simulated", "team_id": TEAM_ID}
        return team | {"user": BOT_NAME, "user_id": BOT_USER_ID, "bot_id": BOT_ID}

    async def _open_connection(self, arguments: Json) -> Json:
        return {"url": self.url.replace("http", "ws", 1) + "/link"}

    # Writing

    async def _post(self, arguments: Json) -> Json:
        if self._user_name(arguments["channel"]):  # a user id stands for their direct chat
            arguments["channel"] = self._direct_channel(arguments["channel"])
        channel, root = self._destination(arguments)
        content = read_content(arguments, MAX_POSTED_TEXT, self._user_name)
        content.previews_links = _flag(arguments, "unfurl_links", True) or _flag(
            arguments, "unfurl_media", True
        )
        ts = timestamp(self._instant())
        message: Json = {"type": "message", "ts": ts, "team": TEAM_ID, "user": BOT_USER_ID}
        message |= {"bot_id": BOT_ID, "app_id": APP_ID} | self._body(ts, arguments)
        if root:
            message["thread_ts"] = root
        self._messages[channel][ts] = message
        self._record(ts, channel, root, content, arguments)
        await self._publish(channel, message)
        return {"channel": channel, "ts": ts, "message": message}

    async def _update(self, arguments: Json) -> Json:
        post = self._own_post(arguments, "cant_update_message")
        content = read_content(arguments, MAX_UPDATED_TEXT, self._user_name)
        content.previews_links = post.previews_links
        before, now = self._messages[post.channel][post.id], timestamp(self._instant())
        message = {name: value for name, value in before.items() if name != "blocks"}
        message |= self._body(post.id, arguments) | {"edited": {"user": BOT_USER_ID, "ts": now}}
        self._messages[post.channel][post.id] = message
        post.show(content, arguments)
        post.edits += 1
        await self._publish_change(post, "message_changed", before, message=message)
        return {"channel": post.channel, "ts": post.id, "text": message["text"], "message": message}

    async def _delete(self, arguments: Json) -> Json:
        post = self._own_post(arguments, "cant_delete_message")
        post.deleted = True
        before = self._messages[post.channel][post.id]
        await self._publish_change(post, "message_deleted", before, deleted_ts=post.id)
        return {"channel": post.channel, "ts": post.id}

    async def _whisper(self, arguments: Json) -> Json:
        self._destination(arguments)
        if not self._user_name(arguments["user"]):
            raise refuse("user_not_in_channel")
        content = read_content(arguments, MAX_POSTED_TEXT, self._user_name)
        self.whispers.append((arguments["user"], content.text))
        return {"message_ts": timestamp(self._instant())}

    async def _publish_change(self, post: Post, subtype: str, before: Json, **more: object) -> None:
        event = {"type": "message", "subtype": subtype, "hidden": True, "previous_message": before}
        await self._publish(post.channel, event | more | {"ts": timestamp(self._instant())})

    def _body(self, ts: str, arguments: Json) -> Json:
        """The message's own fields. Its buttons are remembered, so that they can be pressed."""
        for position, block in enumerate(arguments.get("blocks") or []):
            for button in block["elements"] if block["type"] == "actions" else []:
                ids = {"block_id": block.get("block_id", f"b{position}"), "action_id": "generated"}
                self._actions[ts, button["text"]["text"]] = ids | button
        given = [name for name in ("text", "blocks", "metadata") if arguments.get(name)]
        return {"text": ""} | {name: arguments[name] for name in given}

    def _destination(self, arguments: Json) -> tuple[str, str | None]:
        channel, root = self._channel(arguments), arguments.get("thread_ts") or None
        parent = self._messages[channel].get(root or "")
        if root and (parent is None or "thread_ts" in parent):
            raise refuse("invalid_thread_ts", f"{root!r} is not a top-level message")
        return channel, root

    def _channel(self, arguments: Json) -> str:
        if arguments["channel"] not in self._messages:
            raise refuse("channel_not_found")
        return str(arguments["channel"])

    def _own_post(self, arguments: Json, not_ours: str) -> Post:
        if arguments["ts"] not in self._messages[self._channel(arguments)]:
            raise refuse("message_not_found")
        if (post := self._posts.get(arguments["ts"])) is None:
            raise refuse(not_ours)
        if post.deleted:
            raise refuse("message_not_found", violation=False)
        return post

    # Reading

    async def _history(self, arguments: Json) -> Json:
        """Top-level messages, newest first."""
        messages = self._readable(arguments)
        found = [m for m in reversed(messages) if "thread_ts" not in m and _in_range(m, arguments)]
        page = self._page("messages", found, arguments)
        page["messages"] = [_with_thread_summary(root, messages) for root in page["messages"]]
        return page

    async def _replies(self, arguments: Json) -> Json:
        """A thread's replies, oldest first. Its root leads every page, whatever the range."""
        messages, ts = self._readable(arguments), arguments["ts"]
        root = next((message for message in messages if message["ts"] == ts), None)
        if root is None:
            raise refuse("thread_not_found", violation=ts not in self._posts)
        found = [m for m in messages if m.get("thread_ts") == ts and _in_range(m, arguments)]
        page = self._page("messages", found, arguments)
        page["messages"].insert(0, _with_thread_summary(root, messages))
        return page

    async def _conversations(self, arguments: Json) -> Json:
        types = arguments.get("types", "public_channel").split(",")
        found: list[Json] = []
        for channel in self._messages:
            if channel == self.shared_channel and "public_channel" in types:
                found.append({"id": channel, "name": "team", "is_channel": True, "is_im": False})
            elif channel != self.shared_channel and "im" in types:
                found.append({"id": channel, "is_im": True, "user": "U" + channel[1:]})
        return self._page("channels", found, arguments)

    async def _user_info(self, arguments: Json) -> Json:
        is_bot = arguments["user"] == BOT_USER_ID
        if not (name := BOT_NAME if is_bot else self._user_name(arguments["user"])):
            raise refuse("user_not_found")
        user = {"id": arguments["user"], "team_id": TEAM_ID, "name": name, "is_bot": is_bot}
        profile = {"display_name": name.title(), "real_name": name.title()}
        return {"user": user | {"real_name": name.title(), "profile": profile}}

    def _readable(self, arguments: Json) -> list[Json]:
        """A channel's messages, oldest first, with metadata payloads only on request."""
        readable = []
        for ts, message in sorted(self._messages[self._channel(arguments)].items()):
            if "metadata" in message and not _flag(arguments, "include_all_metadata"):
                message = message | {"metadata": {"event_type": message["metadata"]["event_type"]}}
            if not (ts in self._posts and self._posts[ts].deleted):
                readable.append(message)
        return readable

    def _page(self, name: str, found: list[Json], arguments: Json) -> Json:
        """A cursor names the next item, so that new arrivals do not shift the pages."""
        keys = [f"next:{item.get('ts') or item['id']}" for item in found]
        if (cursor := arguments.get("cursor")) and cursor not in keys:
            raise refuse("invalid_cursor")
        start = keys.index(cursor) if cursor else 0
        end = start + min(int(arguments.get("limit") or DEFAULT_PAGE), self.page_size)
        more = end < len(found)
        metadata = {"next_cursor": keys[end] if more else ""}
        return {name: found[start:end], "has_more": more, "response_metadata": metadata}


def _flag(arguments: Json, name: str, default: bool = False) -> bool:
    return arguments.get(name, default) in (True, "1", "true")


def _in_range(message: Json, arguments: Json) -> bool:
    ts = Decimal(message["ts"])
    oldest, latest = (
        Decimal(arguments.get("oldest") or 0),
        Decimal(arguments.get("latest") or "inf"),
    )
    return oldest < ts < latest or (_flag(arguments, "inclusive") and ts in (oldest, latest))


def _with_thread_summary(root: Json, messages: list[Json]) -> Json:
    replies = [message["ts"] for message in messages if message.get("thread_ts") == root["ts"]]
    if not replies:
        return root
    return root | {
        "thread_ts": root["ts"],
        "reply_count": len(replies),
        "latest_reply": replies[-1],
    }
