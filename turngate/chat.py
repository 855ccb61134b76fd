"""The narrow port that a chat platform implements. The gateway does the rest, once for all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from turngate.markdown import Document, Passage
from turngate.principals import Principal

MAX_UPLOAD_BYTES = 10 * 2**20  # Discord's, the lowest

Action = Literal[
    "post",
    "edit",
    "delete",
    "history",
    "upload",
    "download",
    "receipt",
    "stream",
    "restream",
    "lookup",
]


@dataclass(frozen=True, slots=True)
class Address:
    """Where a conversation is. Only `id` tells one from another."""

    id: str
    direct: bool = False
    parent: str = ""  # the room in which its thread has yet to be opened
    title: str = ""  # for that thread
    room: str = ""  # the channel or group that holds this thread or topic


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str  # as the sender chose it, so not safe for a path
    media_type: str  # as the platform states it; may be empty
    size: int  # 0 if unknown
    reference: str  # all that `download` needs, even after a restart. It holds no token


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Remark:
    """Someone's words, quoted."""

    speaker: str
    text: str


@dataclass(frozen=True, slots=True)
class Inbound:
    address: Address
    id: str  # the same on every delivery, and unique in its conversation
    sender: Principal  # of kind "service" for another bot, which is overheard but never answered
    text: str  # as typed, less the mention of the bot
    sent_at: float
    mentioned: bool = False  # it names the bot, or replies to it
    dedicated: bool = False  # later messages here are for the bot too, with no mention
    opening: bool = False  # it begins a thread, so nothing came before it
    attachments: tuple[Attachment, ...] = ()
    album: str = ""  # shared by messages that were sent as one
    quoting: Remark | None = None  # what it replies to, quotes or forwards
    replies_to: str = ""  # the message that it replies to, in the form of a post's id
    edited: bool = False  # the new text of the message `id`


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    id: str  # opaque, at most 64 bytes
    style: Literal["primary", "danger", "plain"] = "plain"


@dataclass(frozen=True, slots=True)
class Outgoing:
    document: Document
    buttons: tuple[Button, ...] = ()
    mentions: tuple[Principal, ...] = ()  # the only people whom it may notify
    silent: bool = False  # phones should not ring for it


@dataclass(frozen=True, slots=True)
class Preview:
    """A reply that is still being written."""

    markdown: str  # all so far, as the model wrote it; a retry starts it again
    message: Outgoing  # as much of it as one message holds
    asker: Principal


@dataclass(frozen=True, slots=True)
class CommandSpec:
    name: str
    summary: str
    argument: str = ""  # what the optional text after it is, in one word


@dataclass(frozen=True, slots=True)
class Budget:
    """A rate limit, shared by every call that names the same scope."""

    scope: str
    per_second: float
    burst: int


class ChatError(Exception):
    """A call to the platform failed.

    | kind        | meaning                                                  |
    |-------------|----------------------------------------------------------|
    | unavailable | It had no effect. Try again, after `retry_after` if set  |
    | ambiguous   | It may have had its effect                               |
    | missing     | The message to edit or delete is gone                    |
    | rejected    | This content will never be accepted                      |
    | unreachable | The conversation is closed to the bot                    |
    """

    def __init__(
        self,
        message: str,
        kind: Literal["unavailable", "ambiguous", "missing", "rejected", "unreachable"],
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after


class Inbox(Protocol):
    """The gateway's side. What raises StoreError was not stored: do not acknowledge it."""

    def connected(self, account: str) -> None:
        """Call on each new connection. Whatever came before it may have been missed."""

    def disconnected(self) -> None: ...

    async def spend(self, budget: Budget) -> None:
        """Wait for a budget that is counted across restarts, such as one of logins."""

    async def receive(self, message: Inbound) -> None:
        """Returns once the message is stored or ignored. Calls are handled in the order made."""

    async def press(self, button_id: str, presser: Principal) -> str:
        """Returns what to tell the presser in private, if anything."""


@runtime_checkable
class ChatPlatform(Protocol):
    """A channel block may be one of these, and the gateway makes a Channel of it."""

    async def listen(self, inbox: Inbox) -> None:
        """Run until cancelled. SetupError stops the channel; after any other it is called again."""

    def weigh(self, passage: Passage) -> float:
        """The share of one message that a passage takes, the gap before it included."""

    def budgets(self, action: Action, address: Address) -> Sequence[Budget]:
        """The limits that a call counts against, the narrowest first."""

    async def post(self, address: Address, message: Outgoing, tag: str) -> str:
        """Returns the new message's id. `tag` is unique to it: 25 letters and digits at most."""

    async def edit(self, address: Address, post_id: str, message: Outgoing) -> None: ...

    async def delete(self, address: Address, post_id: str) -> None: ...

    async def close(self) -> None: ...


@runtime_checkable
class History(Protocol):
    """For a platform that lets a bot read the past."""

    async def find(self, address: Address, tag: str, previous: str, since: float) -> str | None:
        """The id of the post with `tag`, if it was made: after `since` and the post `previous`."""

    async def rooms(self, since: float, people: Collection[str]) -> Sequence[Address]:
        """Places where someone may have begun a conversation since then. `people` are admitted."""

    async def missed(self, address: Address, since: float) -> Sequence[Inbound]:
        """What people wrote there since then, oldest first."""

    async def remarks(self, address: Address, since: float, before: str) -> Sequence[Remark]:
        """What others, bots included, said in a thread since then and before the message `before`.

        Oldest first, with the message that began the thread. The latest 50 are enough.
        """


@runtime_checkable
class Files(Protocol):
    async def download(self, attachment: Attachment) -> bytes:
        """Past the limit in `transfers`, or given anything but the file, raises `rejected`."""

    async def upload(self, address: Address, file: Upload, tag: str) -> str:
        """Like `post`. Where the new message's id is unknown, returns an empty one."""


@runtime_checkable
class Receipts(Protocol):
    async def show_working(self, address: Address, message_id: str) -> float | None:
        """A sign that the message is being worked on. Returns the seconds that it lasts.

        With None it lasts until `clear_working`, which may be called after a restart.
        """

    async def clear_working(self, address: Address, message_id: str) -> None: ...


@runtime_checkable
class Streams(Protocol):
    """For a platform with a way of its own to show a reply as it is written."""

    def can_stream(self, address: Address) -> bool: ...

    async def stream(self, address: Address, post_id: str, preview: Preview) -> str:
        """Begin a preview, or update the one that has `post_id`.

        Returns the id of a lasting message, which `edit`, `delete` and `find` must then handle
        even after a restart; or nothing, for a draft that vanishes by itself.
        """


@runtime_checkable
class Commands(Protocol):
    async def register(self, commands: Sequence[CommandSpec]) -> None:
        """Offer these in the platform's own menu. One that is used arrives as "/name text"."""


@runtime_checkable
class Directs(Protocol):
    async def direct(self, user_id: str) -> Address:
        """The person's direct chat with the bot."""


@runtime_checkable
class Groups(Protocol):
    """For a platform with roles or user groups."""

    async def is_member(self, group_id: str, user_id: str) -> bool:
        """As it is now, and not as it was cached."""


@runtime_checkable
class Invitations(Protocol):
    def invitation(self, account: str, code: str) -> str:
        """A link that opens a direct chat with the bot and sends it "/start CODE"."""


@runtime_checkable
class Names(Protocol):
    """For a platform whose messages may give an id in place of the sender's name."""

    async def name(self, user_id: str) -> str: ...


def utf16_length(text: str) -> int:
    """The unit in which platforms count."""
    return len(text.encode("utf-16-le")) // 2
