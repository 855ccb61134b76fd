"""What the Slack, Discord and Telegram simulators have in common.

A test plays the people: it says things in rooms, presses buttons and reads the bot's posts. The
code under test talks to the simulator over the platform's own protocol. A request that the real
service would refuse gets the real error and is listed in `violations`, unless a correct bot could
have sent it: a wrong token, a 429, or the harmless repeat of an edit or a delete.
"""

import asyncio
import json
import math
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from aiohttp import web
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from turngate.testing.loopback import LoopbackServer

Json = dict[str, Any]
Action = Literal["post", "edit", "delete", "history", "upload", "download"]
Fault = Literal["outage", "rate_limit", "lost_response", "hang", "forbidden"]

BOT_NAME = "turngate_bot"
JITTER_SECONDS = 0.05  # a rate window ends this early, so that exact pacing is never punished


@dataclass(eq=False, slots=True)
class Room:
    """Somewhere to talk. On Slack and Discord, `thread` is unset until its first message."""

    kind: Literal["direct", "thread", "lobby"]
    channel: str
    thread: str | None = None
    user: str = "owner"


@dataclass(slots=True)
class Content:
    """A message as people see it, with its markup resolved."""

    text: str = ""
    code: list[tuple[str, str]] = field(default_factory=list)
    """The language and text of each code block."""
    buttons: dict[str, str] = field(default_factory=dict)
    """Each button's payload, by label."""
    pings: set[str] = field(default_factory=set)
    """User ids, or "everyone". An edit cannot take a ping back."""
    previews_links: bool = True
    """Whether a link would be unfurled, if the text held one."""
    files: dict[str, bytes] = field(default_factory=dict)
    silent: bool = False


@dataclass(slots=True, kw_only=True)
class Post(Content):
    """A message from the bot. It stays current as the bot edits or deletes it."""

    id: str
    channel: str
    thread: str | None
    raw: Json = field(default_factory=dict, repr=False)
    """The arguments of the request that last wrote it."""
    offered: dict[str, str] = field(default_factory=dict, repr=False)
    """Every button that it has ever shown."""
    edits: int = 0
    deleted: bool = False

    def show(self, content: Content, raw: Json) -> None:
        self.text, self.code, self.buttons = content.text, content.code, content.buttons
        self.previews_links, self.raw = content.previews_links, raw
        self.files |= content.files
        self.silent |= content.silent
        self.pings |= content.pings
        self.offered |= content.buttons


@dataclass(frozen=True, slots=True)
class Utterance:
    """What `say()` was asked for, before a platform encodes it."""

    text: str
    user: str
    mention: bool
    microseconds: int
    bot: bool
    reply_to: Post | str | None
    files: Mapping[str, bytes]


@dataclass(slots=True)
class Press:
    id: str
    post: Post
    label: str
    user: str
    deadline: asyncio.TimerHandle | None = None
    expired: bool = False


@dataclass(slots=True)
class Window:
    """A rate limit: `calls` requests within `seconds` of the first."""

    calls: int
    seconds: float
    used: int = 0
    ends: float = 0.0

    def wait(self) -> float:
        """How long until there is room for a request."""
        now = time.monotonic()
        if now >= self.ends - JITTER_SECONDS:
            self.used, self.ends = 0, now + self.seconds
        return self.ends - now if self.used >= self.calls else 0.0


class Refusal(Exception):
    """Ends a request with the platform's error. `violation` says whether the bot is to blame."""

    def __init__(self, reason: str, response: web.Response, *, violation: bool = True) -> None:
        super().__init__(reason)
        self.response = response
        self.violation = violation


class ChatSimulator(LoopbackServer):
    """One chat platform, with one bot, one shared room and any number of people."""

    name: ClassVar[str]
    shared_channel: ClassVar[str]
    group_id: ClassVar[str]

    retry_after: float = 1
    """The wait that a "rate_limit" fault asks for."""
    press_deadline: float = 3
    """How long the bot has to acknowledge a press that has reached it."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__()
        self.rate_limits = rate_limits
        self.whispers: list[tuple[str, str]] = []
        """The user id and text of each piece of feedback that only one person saw."""
        self.group: set[str] = set()
        """The names of those in the role or user group `group_id`, on a platform that has them."""
        self.commands: list[str] = []
        """The names in the platform's own command menu."""
        self.calls: Counter[str] = Counter()
        self.throttled = 0
        self._user_ids: dict[str, str] = {}
        self._directs: dict[str, Room] = {}
        self._posts: dict[str, Post] = {}
        self._presses: dict[str, Press] = {}
        self._acknowledged: set[str] = set()
        self._faults: dict[Action, list[tuple[Fault, float]]] = {}
        self._embargoes: dict[Action, float] = {}
        self._windows: dict[tuple[str, ...], Window] = {}
        self._last_instant = 0

    # People and places

    @abstractmethod
    def settings(self) -> dict[str, str]:
        """The channel settings that point a gateway at this simulator."""

    def user_id(self, name: str) -> str:
        return self._user_ids.setdefault(name, self._nth_user_id(len(self._user_ids) + 1))

    def direct(self, user: str = "owner") -> Room:
        channel = self._direct_channel(self.user_id(user))
        return self._directs.setdefault(channel, Room("direct", channel, user=user))

    def thread(self) -> Room:
        """A new thread in the shared room."""
        return Room("thread", self.shared_channel)

    def lobby(self) -> Room:
        """The top level of the shared room, without the threads that start there."""
        return Room("lobby", self.shared_channel)

    async def say(
        self,
        room: Room,
        text: str,
        *,
        user: str | None = None,
        mention: bool = True,
        age: float = 0.0,
        bot: bool = False,
        reply_to: Post | str | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> str:
        """Write a message, `age` seconds in the past, and return its id.

        `reply_to` is a post, or a person's message's id. On Telegram several files are an album.
        """
        mention = mention and room.kind != "direct"
        who, when = user or room.user, self._instant(age)
        said = Utterance(text, who, mention, when, bot, reply_to, files or {})
        message_id = await self._say(room, said)
        self.changed()
        return message_id

    async def press(self, post: Post, label: str, *, user: str = "owner") -> str:
        """Press a button that `post` shows or once showed. Returns an id for `acknowledged()`."""
        if label not in post.offered:
            raise LookupError(f"{post.text!r} never showed {label!r}, only {list(post.offered)}")
        press = Press(self._press_id(), post, label, user)
        self._presses[press.id] = press
        await self._press(press)
        self.changed()
        return press.id

    @abstractmethod
    async def edit(self, message_id: str, text: str) -> None:
        """A person changes their message. A mention that it had is kept."""

    @abstractmethod
    async def command(self, room: Room, name: str, text: str = "") -> None:
        """The room's person picks a command from the platform's own menu."""

    @abstractmethod
    def working(self, room: Room) -> bool:
        """Whether a sign of work shows: typing that no post has ended, a reaction or a status."""

    def draft(self, room: Room) -> str | None:
        """The text of a preview that is not a message, on a platform that has those."""
        return None

    async def stop_generating(self, room: Room) -> None:
        """The room's person presses the platform's own stop button, where it has one."""
        raise NotImplementedError(f"{self.name} has no stop button")

    def posts(self, room: Room | None = None) -> list[Post]:
        """The bot's undeleted messages in `room`, or everywhere, oldest first."""
        posts = [post for post in self._posts.values() if not post.deleted]
        if room is None:
            return posts
        if room.kind == "direct":
            return [post for post in posts if post.channel == room.channel]
        if room.kind == "thread" and room.thread is None:
            return []
        return [p for p in posts if (p.channel, p.thread) == (room.channel, room.thread)]

    # The connection

    @property
    @abstractmethod
    def connected(self) -> bool:
        """Whether the bot has a socket or a long poll open, ready to receive."""

    def acknowledged(self, message_id: str) -> bool:
        """Whether the platform considers this message, or press, delivered."""
        return message_id in self._acknowledged

    @abstractmethod
    async def redeliver(self, message_id: str) -> None:
        """Deliver a message again, as each platform sometimes does."""

    @abstractmethod
    async def drop_connection(self) -> None:
        """Close the bot's socket or long poll. It is free to come back."""

    @abstractmethod
    def freeze_connection(self) -> None:
        """The open socket or long poll goes silent without closing. A new one works."""

    def fail(self, action: Action, fault: Fault, times: int | None = 1) -> None:
        """Spoil the next `times` requests for `action`, or with None, all until `recover()`.

        "lost_response" and "hang" let the request take effect; the others do not. Faults on one
        action are served in the order given.
        """
        if times != 0:
            self._faults.setdefault(action, []).append((fault, times or math.inf))

    def recover(self) -> None:
        self._faults.clear()

    async def stop(self) -> None:
        self._excuse_presses()
        await super().stop()

    def summary(self) -> str:
        latest = [post.text[:80] for post in self.posts()[-5:]]
        return (
            f"connected: {self.connected}; calls: {dict(self.calls)}; "
            f"latest posts: {latest}; {super().summary()}"
        )

    # What each platform supplies

    @abstractmethod
    def _nth_user_id(self, number: int) -> str: ...

    @abstractmethod
    def _direct_channel(self, user_id: str) -> str: ...

    @abstractmethod
    async def _say(self, room: Room, said: Utterance) -> str: ...

    @abstractmethod
    async def _press(self, press: Press) -> None: ...

    @abstractmethod
    def _authorize(self, request: web.Request, method: str) -> None: ...

    @abstractmethod
    def _error(self, kind: Literal["outage", "forbidden", "malformed"]) -> web.Response: ...

    @abstractmethod
    def _too_many_requests(self, wait: float) -> web.Response: ...

    def _press_id(self) -> str:
        return str(self._instant())

    # What each platform builds on

    async def _serve(
        self,
        request: web.Request,
        method: str,
        perform: Callable[[], Awaitable[web.Response]],
        action: Action | None = None,
    ) -> web.Response:
        """Take one API call through authorization and faults, and note what was wrong with it."""
        self.calls[method] += 1
        try:
            self._authorize(request, method)
            fault = self._inject_fault(action) if action else None
            response = await perform()
        except Refusal as refusal:
            if refusal.violation:
                self.violations.append(f"{method}: {refusal}")
            return refusal.response
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            self.violations.append(f"{method}: missing or malformed argument: {error!r}")
            return self._error("malformed")
        finally:
            self.changed()
        if fault == "hang":
            await asyncio.Event().wait()
        if fault == "lost_response":
            hang_up(request)
        return response

    def _inject_fault(self, action: Action) -> Fault | None:
        """Raise the fault that is due, or return one that strikes after the request's effect."""
        if (early := self._embargoes.get(action, 0) - time.monotonic()) > 0:
            raise self._throttle(early, violation=True)
        if not (queue := self._faults.get(action)):
            return None
        fault, times = queue.pop(0)
        if times > 1:
            queue.insert(0, (fault, times - 1))
        if fault == "rate_limit":
            self._embargoes[action] = time.monotonic() + self.retry_after
            raise self._throttle(self.retry_after)
        if fault == "outage" or fault == "forbidden":
            raise Refusal(fault, self._error(fault), violation=False)
        return fault

    def _window(self, limit: tuple[int, float], *key: str) -> Window:
        return self._windows.setdefault(key, Window(*limit))

    def _spend(self, windows: list[Window]) -> None:
        if not self.rate_limits:
            return
        if wait := max((window.wait() for window in windows), default=0):
            raise self._throttle(wait)
        for window in windows:
            window.used += 1

    def _throttle(self, wait: float, *, violation: bool = False) -> Refusal:
        self.throttled += 1
        reason = f"sent {wait:.2f} s before the wait that a 429 asked for was over"
        return Refusal(reason, self._too_many_requests(wait), violation=violation)

    def _record(self, id: str, channel: str, thread: str | None, shown: Content, raw: Json) -> None:
        self._posts[id] = Post(id=id, channel=channel, thread=thread)
        self._posts[id].show(shown, raw)

    def _await_acknowledgement(self, press: Press) -> None:
        """Start the clock on a press that has just reached the bot."""

        def expire() -> None:
            if not self.acknowledged(press.id):
                press.expired = True
                self.violations.append(f"the press of {press.label!r} was not acknowledged in time")
                self.changed()

        if press.deadline is None:
            press.deadline = asyncio.get_running_loop().call_later(self.press_deadline, expire)

    def _excuse_presses(self) -> None:
        """A bot that was killed or cut off is not to blame for the presses that it held."""
        for press in self._presses.values():
            if press.deadline:
                press.deadline.cancel()
                press.deadline = None

    def _user_name(self, user_id: str) -> str | None:
        return next((name for name, known in self._user_ids.items() if known == user_id), None)

    def _instant(self, age: float = 0.0) -> int:
        """Microseconds since the Unix epoch, from a clock that never reads the same twice."""
        self._last_instant = max(self._last_instant + 1, time.time_ns() // 1000)
        return self._last_instant - round(age * 1e6)


def hang_up(request: web.Request) -> None:
    if request.transport:
        request.transport.abort()


def json_reply(
    body: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> web.Response:
    """Unlike aiohttp's own, this adds no charset, which would stop discord.py from parsing it."""
    encoded = json.dumps(body).encode()
    return web.Response(
        body=encoded, status=status, headers=headers, content_type="application/json"
    )


async def read_arguments(request: web.Request, structured: Iterable[str] = ()) -> Json:
    """Merge the query with a JSON or form body. `structured` fields may be JSON inside a string."""
    is_json = request.content_type == "application/json" and await request.read()
    arguments: Json = {**request.query, **await (request.json() if is_json else request.post())}
    for name in structured:
        if isinstance(arguments.get(name), str):
            arguments[name] = json.loads(arguments[name])
    return arguments


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def resolve_markdown(parser: MarkdownIt, source: str, code: list[tuple[str, str]]) -> str:
    """The text that `source` displays as. Its code blocks are also appended to `code`."""

    def visible(node: SyntaxTreeNode) -> str:
        parts = [visible(child) for child in node.children]
        match node.type:
            case "fence" | "code_block":
                code.append((node.info.strip(), node.content.removesuffix("\n")))
                return code[-1][1]
            case "text" | "code_inline":
                return node.content
            case "softbreak" | "hardbreak":
                return "\n"
            case "bullet_list":
                return "\n".join(f"• {part}" for part in parts)
            case "ordered_list":
                start = int(node.attrs.get("start", 1))
                return "\n".join(f"{n}. {part}" for n, part in enumerate(parts, start))
            case "list_item" | "table" | "thead" | "tbody":
                return "\n".join(parts)
            case "tr":
                return " | ".join(parts)
            case "root" | "blockquote":
                return "\n\n".join(parts)
        return "".join(parts)

    return visible(SyntaxTreeNode(parser.parse(source)))
