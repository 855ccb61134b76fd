"""Discord's REST API, version 10. `calls` counts each route under its handler's name."""

import json
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from aiohttp import web

from turngate.testing.chat import (
    BOT_NAME,
    Action,
    Json,
    Post,
    Press,
    Refusal,
    Window,
    json_reply,
    read_arguments,
)
from turngate.testing.discord import payloads
from turngate.testing.discord.content import (
    EPHEMERAL,
    check_commands,
    check_length,
    read_content,
    refuse,
    require,
)
from turngate.testing.discord.gateway import TOKEN
from turngate.testing.discord.guild import DiscordGuild
from turngate.testing.discord.payloads import BOT, BOT_ID, snowflake

Handler = Callable[[Json], Awaitable[object]]

API = "/api/v10"
MAX_NONCE = 25
MAX_THREAD_NAME = 100
DEFAULT_PAGE, MAX_PAGE = 50, 100
NONCE_SECONDS = 180  # "the past few minutes"
CONTENT_INTENT_FLAG = 1 << 19

# (calls, seconds). Discord publishes only the first; the second is what bots observe.
GLOBAL_RATE = (50, 1)
ROUTE_RATE = (5, 5)  # for each route in each channel

MESSAGE, DEFERRED_MESSAGE, DEFERRED_UPDATE, UPDATE = 4, 5, 6, 7  # interaction callback types


class DiscordSimulator(DiscordGuild):
    group_id = payloads.TEAM_ROLE_ID
    remember_nonces = True
    """Turn it off to act as if minutes had passed since every send."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._nonces: dict[str, tuple[float, Json]] = {}
        self._deferred_flags: dict[str, int] = {}

    def settings(self) -> dict[str, str]:
        return {"token": TOKEN, "api_url": self.url + API}

    def routes(self, app: web.Application) -> None:
        messages = "/channels/{channel}/messages"
        routes: list[tuple[str, str, Handler, Action | None]] = [
            ("GET", "/gateway/bot", self._get_gateway, None),
            ("GET", "/users/@me", self._get_user, None),
            ("GET", "/oauth2/applications/@me", self._get_application, None),
            ("GET", "/channels/{channel}", self._get_channel, None),
            ("PATCH", "/channels/{channel}", self._edit_channel, None),
            ("GET", "/guilds/{guild}/members/{user}", self._get_member, None),
            ("POST", "/users/@me/channels", self._open_direct, None),
            ("PUT", "/applications/{application}/commands", self._set_commands, None),
            ("GET", messages + "/{message}", self._get_message, "history"),
            ("GET", messages, self._get_messages, "history"),
            ("POST", messages, self._create_message, "post"),
            ("PATCH", messages + "/{message}", self._edit_message, "edit"),
            ("DELETE", messages + "/{message}", self._delete_message, "delete"),
            ("POST", messages + "/{message}/threads", self._start_thread, None),
            ("POST", "/channels/{channel}/typing", self._trigger_typing, None),
            ("POST", "/interactions/{interaction}/{token}/callback", self._respond, None),
            ("POST", "/webhooks/{application}/{token}", self._follow_up, None),
            ("*", "/{path:.*}", self._unknown_route, None),
        ]
        for verb, path, handler, action in routes:
            app.router.add_route(verb, API + path, partial(self._call, handler, action))
        app.router.add_get("/gateway{slash:/?}", self._gateway)
        app.router.add_get("/attachments/{attachment}/{name}", self._download)

    async def _call(
        self, handler: Handler, action: Action | None, request: web.Request
    ) -> web.Response:
        method, channel = handler.__name__.lstrip("_"), request.match_info.get("channel")
        bucket = self._window(ROUTE_RATE, method, channel) if channel else None
        if request.content_type == "multipart/form-data":
            action = "upload"

        async def perform() -> web.Response:
            if bucket:
                self._spend([bucket, self._window(GLOBAL_RATE, "global")])
            result = await handler(await _read_body(request) | dict(request.match_info))
            return web.Response(status=204) if result is None else json_reply(result)

        response = await self._serve(request, method, perform, action)
        if bucket and self.rate_limits:
            response.headers.update(_rate_limit_headers(method, bucket))
        return response

    def _authorize(self, request: web.Request, method: str) -> None:
        self_signed = request.match_info.keys() & {"token", "attachment"}  # the URL is the key
        if not self_signed and request.headers.get("Authorization") != f"Bot {TOKEN}":
            raise refuse(401, 0, "401: Unauthorized", violation=False)

    def _error(self, kind: Literal["outage", "forbidden", "malformed"]) -> web.Response:
        errors = {
            "outage": (503, 0, "503: Service Unavailable"),
            "forbidden": (403, 50013, "Missing Permissions"),
            "malformed": (400, 50035, "Invalid Form Body"),
        }
        return refuse(*errors[kind]).response

    def _too_many_requests(self, wait: float) -> web.Response:
        overall = self._window(GLOBAL_RATE, "global").wait() > 0
        body = {"message": "You are being rate limited.", "retry_after": wait, "global": overall}
        headers = {
            "Retry-After": str(math.ceil(wait)),
            "X-RateLimit-Scope": "global" if overall else "user",
            "Via": "1.1 google",  # without it, discord.py takes a 429 for a Cloudflare ban
        }
        return json_reply(body, 429, headers)

    async def _unknown_route(self, arguments: Json) -> None:
        raise Refusal(f"/{arguments['path']}", refuse(404, 0, "404: Not Found").response)

    # The bot and its channels

    async def _get_member(self, arguments: Json) -> Json:
        if not (name := self._user_name(arguments["user"])):
            raise refuse(404, 10007, "Unknown Member", violation=False)
        return payloads.member(arguments["user"]) | {
            "roles": [self.group_id] * (name in self.group)
        }

    async def _get_gateway(self, arguments: Json) -> Json:
        starts = {"total": 1000, "remaining": 1000 - self.calls["identify"]}
        starts |= {"reset_after": 86_400_000, "max_concurrency": 1}
        return {"url": self._gateway_url(), "shards": 1, "session_start_limit": starts}

    async def _get_user(self, arguments: Json) -> Json:
        return BOT

    async def _get_application(self, arguments: Json) -> Json:
        return {
            "id": BOT_ID,
            "name": BOT_NAME,
            "description": "",
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": self._person("owner"),
            "verify_key": "0" * 64,
            "flags": CONTENT_INTENT_FLAG if self.content_intent else 0,
        }

    async def _get_channel(self, arguments: Json) -> Json:
        return self._channel(arguments)

    async def _trigger_typing(self, arguments: Json) -> None:
        self._typing.add(self._channel(arguments)["id"])

    async def _edit_channel(self, arguments: Json) -> Json:
        thread = self._channel(arguments)
        if "thread_metadata" not in thread or arguments["archived"]:
            raise refuse(403, 50013, "Missing Permissions")
        await self._set_archived(thread, False)
        return thread

    async def _open_direct(self, arguments: Json) -> Json:
        if not (name := self._user_name(str(arguments["recipient_id"]))):
            raise refuse(400, 50033, "Invalid Recipient(s)", violation=False)
        return {"last_message_id": None} | self._channels[self.direct(name).channel]

    async def _set_commands(self, arguments: Json) -> list[Json]:
        if arguments["application"] != BOT_ID:
            raise refuse(403, 20012, "You are not authorized to perform this action")
        check_commands(commands := arguments["items"])
        self._menu = {
            one["name"]: one | {"id": snowflake(self._instant()), "application_id": BOT_ID}
            for one in commands
        }
        self.commands = list(self._menu)
        return list(self._menu.values())

    async def _start_thread(self, arguments: Json) -> Json:
        root = self._message(arguments)
        if root["channel_id"] != self.shared_channel:
            raise refuse(400, 50024, "Cannot execute action on this channel type")
        check_length(arguments["name"].strip(), MAX_THREAD_NAME, "name")
        if root["id"] in self._channels:
            reason = "A thread has already been created for this message"
            raise refuse(400, 160004, reason, violation=False)
        return await self._open_thread(root, arguments["name"], BOT)

    def _channel(self, arguments: Json) -> Json:
        if (id := arguments["channel"]) not in self._channels:
            # Asking whether a message has a thread yet is fair.
            raise refuse(404, 10003, "Unknown Channel", violation=id not in self._messages)
        if id in self._closed:
            raise refuse(403, 50001, "Missing Access")
        return self._channels[id]

    # Messages

    async def _get_messages(self, arguments: Json) -> list[Json]:
        """Newest first. With `after`, the page is the one that adjoins that id."""
        channel, limit = self._channel(arguments)["id"], int(arguments.get("limit", DEFAULT_PAGE))
        require(0 < limit <= MAX_PAGE, "limit", f"Must be between 1 and {MAX_PAGE}.")
        after, before = int(arguments.get("after", 0)), int(arguments.get("before", 2**64))
        found = [
            message
            for id, message in self._messages.items()
            if message["channel_id"] == channel and after < int(id) < before and not self._gone(id)
        ]
        found.sort(key=lambda message: -int(message["id"]))
        return found[-limit:] if "after" in arguments else found[:limit]

    async def _get_message(self, arguments: Json) -> Json:
        return self._message(arguments)

    async def _download(self, request: web.Request) -> web.Response:
        async def perform() -> web.Response:
            if "Authorization" in request.headers:
                raise Refusal("the token was sent to the file host", web.Response(status=400))
            if request.query["hm"] != str(self._signature):
                return web.Response(status=404, text="This content is no longer available.")
            return web.Response(body=self._files[request.match_info["attachment"]])

        return await self._serve(request, "download", perform, "download")

    async def _create_message(self, arguments: Json) -> Json:
        if arguments["channel"] not in self._channels:
            raise refuse(404, 10003, "Unknown Channel")
        if (nonce := arguments.get("nonce")) is None:
            return await self._post(arguments["channel"], arguments)
        check_length(str(nonce), MAX_NONCE, "nonce")
        expires, message = self._nonces.get(str(nonce), (0, {}))
        if not (arguments.get("enforce_nonce") and self.remember_nonces and time.time() < expires):
            message = await self._post(arguments["channel"], arguments, nonce=nonce)
            self._nonces[str(nonce)] = (time.time() + NONCE_SECONDS, message)
        return message | {"nonce": nonce}

    async def _edit_message(self, arguments: Json) -> Json:
        post = self._own_post(arguments)
        if payloads.is_archived(self._channel(arguments)):
            raise refuse(400, 50083, "Thread is archived", violation=False)
        return await self._revise(post, arguments)

    async def _delete_message(self, arguments: Json) -> None:
        self._own_post(arguments).deleted = True

    async def _post(self, channel: str, body: Json, **transient: object) -> Json:
        content = read_content(body, self._user_name)
        message = payloads.message(snowflake(self._instant()), channel, BOT, "") | _editable(body)
        message["attachments"] = [self._attach(*file) for file in content.files.items()]
        if reference := body.get("message_reference"):
            parent = self._messages.get(str(reference["message_id"]))
            if parent and parent["channel_id"] == channel and not self._gone(parent["id"]):
                message |= payloads.reply_to(parent)
                allowed = body.get("allowed_mentions")
                if (allowed is None or allowed.get("replied_user")) and parent["author"] != BOT:
                    content.pings.add(parent["author"]["id"])
            else:
                optional = reference.get("fail_if_not_exists") is False
                require(optional, "message_reference", "Unknown message")
        parent_id = self._channels[channel].get("parent_id")
        thread = channel if parent_id else None
        self._record(message["id"], parent_id or channel, thread, content, body)
        self._typing.discard(channel)
        await self._add_message(message, **transient)
        return message

    async def _revise(self, post: Post, body: Json) -> Json:
        """Fields that are left out stay, except `allowed_mentions`, which reverts to everything."""
        message, changes = self._messages[post.id], _editable(body)
        post.show(read_content(message | body | changes, self._user_name), body)
        post.edits += 1
        await self._amend(message, changes)
        return message

    def _message(self, arguments: Json) -> Json:
        message = self._messages.get(arguments["message"])
        if message is None or message["channel_id"] != self._channel(arguments)["id"]:
            raise refuse(404, 10008, "Unknown Message")
        if self._gone(message["id"]):
            raise refuse(404, 10008, "Unknown Message", violation=False)
        return message

    def _own_post(self, arguments: Json) -> Post:
        if (post := self._posts.get(self._message(arguments)["id"])) is None:
            raise refuse(403, 50005, "Cannot edit a message authored by another user")
        return post

    def _gone(self, message_id: str) -> bool:
        return message_id in self._posts and self._posts[message_id].deleted

    # Interactions

    async def _respond(self, arguments: Json) -> Json | None:
        press = self._presses.get(arguments["token"].removeprefix("interaction-"))
        if press is None or press.id != arguments["interaction"] or press.expired:
            raise refuse(404, 10062, "Unknown interaction", violation=not (press and press.expired))
        if self.acknowledged(press.id):
            raise refuse(400, 40060, "Interaction has already been acknowledged.")
        kind, body = arguments["type"], arguments.get("data") or {}
        last = UPDATE if press.post.id else DEFERRED_MESSAGE  # a command has no message to update
        require(MESSAGE <= kind <= last, "type", "Must be a response to this interaction.")
        if kind == MESSAGE:
            await self._reply(press, body)
        elif kind == DEFERRED_MESSAGE:
            self._deferred_flags[press.id] = body.get("flags", 0)
        elif kind == UPDATE:
            await self._revise(press.post, body)
        self._acknowledged.add(press.id)
        if arguments.get("with_response") in ("1", "true"):
            return {"interaction": {"id": press.id, "type": 3}, "resource": {"type": kind}}
        return None

    async def _follow_up(self, arguments: Json) -> Json:
        press = self._presses.get(arguments["token"].removeprefix("interaction-"))
        if press is None or arguments["application"] != BOT_ID or not self.acknowledged(press.id):
            raise refuse(404, 10015, "Unknown Webhook")
        if press.id in self._deferred_flags:  # it fills the placeholder, whose privacy is settled
            arguments["flags"] = self._deferred_flags.pop(press.id)
        return await self._reply(press, arguments)

    async def _reply(self, press: Press, body: Json) -> Json:
        channel = press.post.thread or press.post.channel
        if not (body.get("flags") or 0) & EPHEMERAL:
            return await self._post(channel, body)
        self.whispers.append((self.user_id(press.user), read_content(body, self._user_name).text))
        return payloads.message(snowflake(self._instant()), channel, BOT, "") | _editable(body)


async def _read_body(request: web.Request) -> Json:
    """A list becomes "items". A form becomes its JSON part, with its other parts as "files"."""
    if request.method == "PUT":
        return {"items": await request.json()}
    arguments = await read_arguments(request)
    if "payload_json" not in arguments:
        return arguments
    files = {}
    for part in arguments.values():
        if isinstance(part, web.FileField):
            with part.file:
                files[part.filename] = part.file.read()
    return {**json.loads(arguments["payload_json"]), "files": files}


def _editable(body: Json) -> Json:
    """The fields of a message that `body` sets. A null clears one."""
    cleared = {"content": "", "components": [], "flags": 0}
    return {name: body[name] or empty for name, empty in cleared.items() if name in body}


def _rate_limit_headers(name: str, bucket: Window) -> dict[str, str]:
    left = max(bucket.ends - time.monotonic(), 0)
    return {
        "X-RateLimit-Bucket": name,
        "X-RateLimit-Limit": str(bucket.calls),
        "X-RateLimit-Remaining": str(bucket.calls - bucket.used),
        "X-RateLimit-Reset": f"{time.time() + left:.3f}",
        "X-RateLimit-Reset-After": f"{left:.3f}",
    }
