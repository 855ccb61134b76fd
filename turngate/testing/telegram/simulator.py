"""The Bot API over long polling. The shared room is a forum, and privacy mode is off."""

import asyncio
import itertools
import math
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from aiohttp import web

from turngate.testing.chat import (
    BOT_NAME,
    Action,
    ChatSimulator,
    Json,
    Post,
    Press,
    Room,
    Utterance,
    Window,
    hang_up,
    json_reply,
    read_arguments,
)
from turngate.testing.telegram.content import bad_request, read_content, refuse

BOT: Json = {"id": 7000000001, "is_bot": True, "first_name": "Turngate", "username": BOT_NAME}
TOKEN = f"{BOT['id']}:AAHsimulated-telegram-token-0123456"

MAX_UPDATES = 100
MAX_TOAST = 200
MAX_COMMANDS = 100
MAX_COMMAND_DESCRIPTION = 256
COMMAND = re.compile(r"[a-z0-9_]{1,32}")

# Sends and edits share these (calls, seconds). A chat allows "about one a second".
CHAT_RATE = (3, 3)
GROUP_RATE = (20, 60)
BOT_RATE = (30, 1)

STRUCTURED = (
    "allowed_updates",
    "commands",
    "drop_pending_updates",
    "entities",
    "link_preview_options",
    "reply_markup",
    "reply_parameters",
)


class TelegramSimulator(ChatSimulator):
    name = "telegram"
    shared_channel = "-1002000000001"
    press_deadline = 10  # undocumented: roughly how long a client shows its spinner

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self.commands: dict[str, str] = {}
        """The bot's command menu: each description, by name."""
        self._message_ids = itertools.count(100)
        self._update_ids = itertools.count(500)
        self._messages: dict[str, Json] = {}
        self._updates: dict[str, Json] = {}  # these three go by message id, or press id
        self._unconfirmed: set[str] = set()
        self._repeats: set[str] = set()
        self._allowed_updates: list[str] = []
        self._poll: web.Request | None = None

    def settings(self) -> dict[str, str]:
        return {"token": TOKEN, "api_url": self.url}

    def routes(self, app: web.Application) -> None:
        app.router.add_route("*", "/bot{token}/{method}", self._call)

    @property
    def connected(self) -> bool:
        return self._poll is not None

    def thread(self) -> Room:
        topic = self._store(self.shared_channel, None, self._person("owner"), int(time.time()))
        topic["forum_topic_created"] = {"name": "A topic", "icon_color": 7322096}
        topic |= {"message_thread_id": topic["message_id"], "is_topic_message": True}
        return Room("thread", self.shared_channel, str(topic["message_id"]))

    async def redeliver(self, message_id: str) -> None:
        self._acknowledged.discard(message_id)
        self._unconfirmed.add(message_id)
        self._repeats.add(message_id)  # offered once more, even to a poll whose offset is past it
        self.changed()

    async def drop_connection(self) -> None:
        if self._poll:
            hang_up(self._poll)
            self._poll = None
            self.changed()

    # What people do

    def _nth_user_id(self, number: int) -> str:
        return str(5_000_000_000 + number)  # real ids have outgrown 32 bits

    def _direct_channel(self, user_id: str) -> str:
        return user_id

    def _person(self, name: str, bot: bool = False) -> Json:
        user_id = int(self.user_id(name))
        return {"id": user_id, "is_bot": bot, "first_name": name.title(), "username": name}

    async def _say(self, room: Room, said: Utterance) -> str:
        text, entities = said.text, []
        if command := re.match(r"/[A-Za-z0-9_]+(@\w+)?", text):
            lead = command[0] + (f"@{BOT_NAME}" if said.mention and not command[1] else "")
            text = lead + text[command.end() :]
            entities = [{"type": "bot_command", "offset": 0, "length": len(lead)}]
        elif said.mention:
            text = f"@{BOT_NAME} {text}"
            entities = [{"type": "mention", "offset": 0, "length": len(BOT_NAME) + 1}]
        author, date = self._person(said.user, said.bot), said.microseconds // 10**6
        replied = said.reply_to.id if said.reply_to else None
        message = self._store(room.channel, room.thread, author, date, replied)
        message |= _body({"text": text, "entities": entities})
        self._enqueue(str(message["message_id"]), "message", message)
        return str(message["message_id"])

    async def _press(self, press: Press) -> None:
        query = {
            "id": press.id,
            "from": self._person(press.user),
            "message": dict(self._messages[press.post.id]),
            "chat_instance": press.post.channel,
            "data": press.post.offered[press.label],
        }
        self._enqueue(press.id, "callback_query", query)

    def _enqueue(self, key: str, kind: str, payload: Json) -> None:
        if not self._allowed_updates or kind in self._allowed_updates:
            self._updates[key] = {"update_id": next(self._update_ids), kind: payload}
            self._unconfirmed.add(key)

    def _store(
        self, chat: str, topic: str | None, author: Json, date: int, replied: str | None = None
    ) -> Json:
        message_id = next(self._message_ids)
        message = {"message_id": message_id, "from": author, "chat": self._chat(chat), "date": date}
        if topic:
            message |= {"message_thread_id": int(topic), "is_topic_message": True}
        elif replied and chat == self.shared_channel:
            message["message_thread_id"] = int(replied)  # a chain of replies, which is no topic
        if parent := replied or topic:  # in a topic, all else replies to the topic's creation
            quoted = self._messages[parent].items()
            message["reply_to_message"] = {k: v for k, v in quoted if k != "reply_to_message"}
        self._messages[str(message_id)] = message
        return message

    def _chat(self, chat: str) -> Json:
        if chat == self.shared_channel:
            return {"id": int(chat), "type": "supergroup", "title": "Team", "is_forum": True}
        if name := self._user_name(chat):
            return {"id": int(chat), "type": "private", "first_name": name.title()}
        raise bad_request("chat not found")

    # What the bot calls

    async def _call(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        methods: dict[str, tuple[Callable[[Json], Awaitable[object]], Action | None]] = {
            "getMe": (self._get_me, None),
            "getUpdates": (lambda arguments: self._get_updates(request, arguments), None),
            "deleteWebhook": (self._delete_webhook, None),
            "setMyCommands": (self._set_commands, None),
            "sendMessage": (self._send, "post"),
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
            if action in ("post", "edit"):
                self._spend(self._budget(str(arguments["chat_id"])))
            return json_reply({"ok": True, "result": await handler(arguments)})

        return await self._serve(request, method, perform, action)

    def _authorize(self, request: web.Request, method: str) -> None:
        if request.match_info["token"] != TOKEN:
            raise refuse(401, "Unauthorized", violation=False)

    def _budget(self, chat: str) -> list[Window]:
        windows = [self._window(BOT_RATE, "bot"), self._window(CHAT_RATE, "chat", chat)]
        if chat == self.shared_channel:
            windows.append(self._window(GROUP_RATE, "group"))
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
        self._allowed_updates = arguments.get("allowed_updates", self._allowed_updates)
        self._confirm(below=int(arguments.get("offset") or 0))
        self._poll = request
        self.changed()
        try:
            with suppress(TimeoutError):
                patience = float(arguments.get("timeout") or 0)
                await self.until(lambda: self._unconfirmed or self._poll is not request, patience)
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
        batch = sorted(self._unconfirmed, key=lambda key: self._updates[key]["update_id"])
        del batch[min(int(arguments.get("limit") or MAX_UPDATES), MAX_UPDATES) :]
        self._repeats.difference_update(batch)
        for key in self._presses.keys() & batch:
            self._await_acknowledgement(self._presses[key])
        return [self._updates[key] for key in batch]

    def _confirm(self, below: float) -> None:
        offered = self._unconfirmed - self._repeats
        confirmed = {key for key in offered if self._updates[key]["update_id"] < below}
        self._unconfirmed -= confirmed
        self._acknowledged |= confirmed - self._presses.keys()  # a press needs its own answer

    async def _delete_webhook(self, arguments: Json) -> bool:
        if arguments.get("drop_pending_updates"):
            self._confirm(below=math.inf)
        return True

    async def _set_commands(self, arguments: Json) -> bool:
        commands = {entry["command"]: entry["description"] for entry in arguments["commands"]}
        if len(commands) > MAX_COMMANDS:
            raise bad_request("BOT_COMMANDS_TOO_MUCH")
        if not all(map(COMMAND.fullmatch, commands)):
            raise bad_request("BOT_COMMAND_INVALID")
        if not all(0 < len(text) <= MAX_COMMAND_DESCRIPTION for text in commands.values()):
            raise bad_request("BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = commands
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
        message = self._store(chat, topic, BOT, int(time.time()), replied)
        message |= _body(arguments)
        self._record(str(message["message_id"]), chat, topic, content, arguments)
        return message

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
        self._destination(arguments)
        if not re.fullmatch(r"typing|(upload|record|choose|find)_\w+", arguments["action"]):
            raise bad_request("wrong parameter action in request")
        return True

    def _destination(self, arguments: Json) -> tuple[str, str | None]:
        chat = str(self._chat(str(arguments["chat_id"]))["id"])
        if not (topic := arguments.get("message_thread_id")):
            return chat, None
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
        if post is None or post.channel != str(arguments["chat_id"]):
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
