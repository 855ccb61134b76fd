"""The Bot API over long polling or to a webhook."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from aiohttp import web

from turngate.testing.chat import (
    Action,
    Content,
    Json,
    Post,
    Refusal,
    Window,
    hang_up,
    json_reply,
    read_arguments,
)
from turngate.testing.telegram.chats import BASIC_GROUP, BOT, UPGRADED_GROUP, Place
from turngate.testing.telegram.content import bad_request, read_content, refuse
from turngate.testing.telegram.webhook import Webhook

TOKEN = f"{BOT['id']}:AAHsimulated-telegram-token-0123456"

MAX_UPDATES = 100
MAX_TOAST = 200
MAX_DOWNLOAD_BYTES, MAX_UPLOAD_BYTES = 20 * 2**20, 50 * 2**20
MAX_COMMANDS = 100
MAX_COMMAND_DESCRIPTION = 256
COMMAND = re.compile(r"[a-z0-9_]{1,32}")

# Sends and edits share these (calls, seconds). A chat allows "about one a second".
CHAT_RATE = (3, 3)
GROUP_RATE = (20, 60)
BOT_RATE = (30, 1)

STRUCTURED = (
    "allowed_updates",
    "can_stop",
    "commands",
    "disable_notification",
    "drop_pending_updates",
    "entities",
    "link_preview_options",
    "reply_markup",
    "reply_parameters",
)


class TelegramSimulator(Webhook):
    has_drafts = True
    """Turn it off to act as a server from before sendMessageDraft."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._poll: web.Request | None = None
        self._frozen: web.Request | None = None

    def settings(self) -> dict[str, str]:
        return {"token": TOKEN, "api_url": self.url}

    def webhook_settings(self) -> dict[str, str]:
        return self.settings() | {"transport": "webhook"}

    def routes(self, app: web.Application) -> None:
        app.router.add_route("*", "/bot{token}/{method}", self._call)
        app.router.add_get("/file/bot{token}/files/{file}", self._download)

    @property
    def connected(self) -> bool:
        return self._poll is not None or bool(self.webhook)

    async def drop_connection(self) -> None:
        if self._poll:
            hang_up(self._poll)
            self._poll = None
            self.changed()

    def freeze_connection(self) -> None:
        self._frozen, self._poll = self._poll, None
        self.changed()

    async def _call(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        methods: dict[str, tuple[Callable[[Json], Awaitable[object]], Action | None]] = {
            "getMe": (self._get_me, None),
            "getUpdates": (lambda arguments: self._get_updates(request, arguments), None),
            "setWebhook": (self._set_webhook, None),
            "deleteWebhook": (self._delete_webhook, None),
            "setMyCommands": (self._set_commands, None),
            "sendMessage": (self._send, "post"),
            "sendDocument": (self._send_document, "upload"),
            "sendMessageDraft": (self._send_draft, None),
            "getFile": (self._get_file, None),
            "editMessageText": (self._edit, "edit"),
            "deleteMessage": (self._delete, "delete"),
            "answerCallbackQuery": (self._answer_press, None),
            "sendChatAction": (self._show_action, None),
        }
        handler, action = methods.get(method, (None, None))

        async def perform() -> web.Response:
            if handler is None:
                raise refuse(404, "Not Found")
            arguments = await read_arguments(request, STRUCTURED)
            if action in ("post", "edit", "upload"):
                self._spend(self._budget(str(arguments["chat_id"])))
            return json_reply({"ok": True, "result": await handler(arguments)})

        return await self._serve(request, method, perform, action)

    def _authorize(self, request: web.Request, method: str) -> None:
        if request.match_info["token"] != TOKEN:
            raise refuse(401, "Unauthorized", violation=False)

    def _budget(self, chat: str) -> list[Window]:
        windows = [self._window(BOT_RATE, "bot"), self._window(CHAT_RATE, "chat", chat)]
        if chat.startswith("-"):
            windows.append(self._window(GROUP_RATE, "group", chat))
        return windows

    def _error(self, kind: Literal["outage", "forbidden", "malformed"]) -> web.Response:
        errors = {
            "outage": (502, "Bad Gateway"),
            "forbidden": (403, "Forbidden: bot was blocked by the user"),
            "malformed": (400, "Bad Request: can't parse the request"),
        }
        return refuse(*errors[kind]).response

    def _too_many_requests(self, wait: float) -> web.Response:
        seconds = math.ceil(wait)
        body = {
            "ok": False,
            "error_code": 429,
            "description": f"Too Many Requests: retry after {seconds}",
            "parameters": {"retry_after": seconds},
        }
        return json_reply(body, 429, {"Retry-After": str(seconds)})

    async def _get_me(self, arguments: Json) -> Json:
        return BOT | {"can_join_groups": True, "can_read_all_group_messages": True}

    async def _get_updates(self, request: web.Request, arguments: Json) -> list[Json]:
        if self.has_webhook:
            reason = "can't use getUpdates method while webhook is active"
            raise refuse(409, f"Conflict: {reason}", violation=False)
        self._allowed_updates = arguments.get("allowed_updates", self._allowed_updates)
        self._confirm(below=int(arguments.get("offset") or 0))
        self._poll = request
        self.changed()
        try:
            with suppress(TimeoutError):
                patience = float(arguments.get("timeout") or 0)
                await self.until(lambda: self._unconfirmed or self._poll is not request, patience)
            if self._frozen is request:
                await asyncio.Event().wait()
            if self._poll is not request:
                raise refuse(
                    409, "Conflict: terminated by other getUpdates request", violation=False
                )
        except asyncio.CancelledError:
            self._excuse_presses()
            raise
        finally:
            if self._poll is request:
                self._poll = None
        batch = sorted(self._unconfirmed, key=self._update_id)
        del batch[min(int(arguments.get("limit") or MAX_UPDATES), MAX_UPDATES) :]
        self._repeats.difference_update(batch)
        for key in self._presses.keys() & batch:
            self._await_acknowledgement(self._presses[key])
        return [self._updates[key] for key in batch]

    async def _set_commands(self, arguments: Json) -> bool:
        commands = {entry["command"]: entry["description"] for entry in arguments["commands"]}
        if len(commands) > MAX_COMMANDS:
            raise bad_request("BOT_COMMANDS_TOO_MUCH")
        if not all(map(COMMAND.fullmatch, commands)):
            raise bad_request("BOT_COMMAND_INVALID")
        if not all(0 < len(text) <= MAX_COMMAND_DESCRIPTION for text in commands.values()):
            raise bad_request("BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = list(commands)
        return True

    async def _send(self, arguments: Json) -> Json:
        chat, topic = self._destination(arguments)
        content = read_content(arguments, self.user_id)
        replied = None
        if reply := arguments.get("reply_parameters"):
            if parent := self._find(chat, reply["message_id"]):
                replied = str(parent["message_id"])
                if not topic and parent.get("is_topic_message"):
                    topic = str(parent["message_thread_id"])
            elif not reply.get("allow_sending_without_reply"):
                raise bad_request("message to be replied not found")
        message = self._publish((chat, topic), content, arguments, replied)
        message |= _body(arguments)
        return message

    async def _send_document(self, arguments: Json) -> Json:
        place, file = self._destination(arguments), arguments["document"]
        with file.file:
            data = file.file.read()
        if not data:
            raise bad_request("file must be non-empty")
        if len(data) > MAX_UPLOAD_BYTES:
            raise refuse(413, "Request Entity Too Large")
        content = Content(previews_links=False, files={file.filename: data})
        message = self._publish(place, content, arguments)
        message["document"] = self._keep(data) | {"file_name": file.filename}
        return message

    def _publish(
        self, place: Place, content: Content, arguments: Json, replied: str | None = None
    ) -> Json:
        content.silent = bool(arguments.get("disable_notification"))
        message = self._store(*place, BOT, int(time.time()), replied)
        self._record(str(message["message_id"]), *place, content, arguments)
        self._typing.discard(place)
        self._drafts.pop(place, None)
        return message

    async def _send_draft(self, arguments: Json) -> bool:
        if not self.has_drafts:
            raise refuse(404, "Not Found", violation=False)
        self._spend([self._window(BOT_RATE, "bot")])  # a draft's own limit is not published
        chat, topic = self._destination(arguments)
        if self._chat(chat)["type"] != "private":
            raise bad_request("TEXTDRAFT_PEER_INVALID")
        if not int(arguments["draft_id"]):
            raise bad_request("RANDOM_ID_INVALID")
        if arguments.get("text"):  # with none, it shows a placeholder
            read_content(arguments, self.user_id)
        self._drafts[chat, topic] = arguments
        return True

    async def _get_file(self, arguments: Json) -> Json:
        if (file_id := arguments["file_id"]) not in self._files:
            raise bad_request("invalid file_id")
        if (size := len(self._files[file_id])) > MAX_DOWNLOAD_BYTES:
            raise bad_request("file is too big", violation=False)
        ids = {"file_id": file_id, "file_unique_id": f"unique-{file_id}"}
        return ids | {"file_size": size, "file_path": f"files/{file_id}"}

    async def _download(self, request: web.Request) -> web.Response:
        async def perform() -> web.Response:
            return web.Response(body=self._files[request.match_info["file"]])

        return await self._serve(request, "download", perform, "download")

    async def _edit(self, arguments: Json) -> Json:
        post = self._own_post(arguments, "edit")
        content = read_content(arguments, self.user_id)
        unchanged_preview = content.previews_links == post.previews_links
        if _body(arguments) == _body(post.raw) and unchanged_preview:
            raise bad_request(
                "message is not modified: specified new message content and reply markup are "
                "exactly the same as a current content and reply markup of the message",
                violation=False,
            )
        message = self._messages[post.id]
        for name in _body(post.raw):
            del message[name]
        message |= _body(arguments) | {"edit_date": int(time.time())}
        post.show(content, arguments)
        post.edits += 1
        return message

    async def _delete(self, arguments: Json) -> bool:
        self._own_post(arguments, "delete").deleted = True
        return True

    async def _answer_press(self, arguments: Json) -> bool:
        press = self._presses.get(str(arguments["callback_query_id"]))
        if press is None or press.expired or self.acknowledged(press.id):
            raise bad_request(
                "query is too old and response timeout expired or query ID is invalid",
                violation=press is None,
            )
        if len(toast := arguments.get("text") or "") > MAX_TOAST:
            raise bad_request("MESSAGE_TOO_LONG")
        self._acknowledged.add(press.id)
        if toast:
            self.whispers.append((self.user_id(press.user), toast))
        return True

    async def _show_action(self, arguments: Json) -> bool:
        place = self._destination(arguments)
        if not re.fullmatch(r"typing|(upload|record|choose|find)_\w+", arguments["action"]):
            raise bad_request("wrong parameter action in request")
        self._typing.add(place)
        return True

    def _chat_id(self, arguments: Json) -> str:
        chat = str(self._chat(str(arguments["chat_id"]))["id"])
        if chat == BASIC_GROUP and self._upgraded:
            reason = "Bad Request: group chat was upgraded to a supergroup chat"
            body = {"ok": False, "error_code": 400, "description": reason}
            moved = {"parameters": {"migrate_to_chat_id": int(UPGRADED_GROUP)}}
            raise Refusal(reason, json_reply(body | moved, 400), violation=False)
        return chat

    def _destination(self, arguments: Json) -> Place:
        chat = self._chat_id(arguments)
        if not (topic := arguments.get("message_thread_id")):
            return chat, None
        if str(topic) in self._deleted_topics:
            raise bad_request("message thread not found", violation=False)
        if "forum_topic_created" not in self._find(chat, topic):
            raise bad_request("message thread not found")
        return chat, str(topic)

    def _find(self, chat: str, message_id: int | str) -> Json:
        message, post = self._messages.get(str(message_id)), self._posts.get(str(message_id))
        if not message or str(message["chat"]["id"]) != chat or (post and post.deleted):
            return {}
        return message

    def _own_post(self, arguments: Json, verb: str) -> Post:
        post = self._posts.get(str(arguments["message_id"]))
        if post is None or post.channel != self._chat_id(arguments):
            raise bad_request(f"message to {verb} not found")
        if post.deleted:
            raise bad_request(f"message to {verb} not found", violation=False)
        return post


def _body(arguments: Json) -> Json:
    """The parts of a message that an edit replaces. Telegram leaves out those that are empty."""
    body = {name: arguments[name] for name in ("text", "entities") if arguments.get(name)}
    if (arguments.get("reply_markup") or {}).get("inline_keyboard"):
        body["reply_markup"] = arguments["reply_markup"]
    return body
