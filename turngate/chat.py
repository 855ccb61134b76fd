"""The narrow port that a chat platform implements. The gateway does the rest, once for all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from turngate.markdown import Document, Passage
from turngate.principals import Principal

Action = Literal["post", "edit", "delete", "history"]


@dataclass(frozen=True, slots=True)
class Address:
    """Where a conversation is. Only `id` tells one from another."""

    id: str
    direct: bool = False
    parent: str = ""  # the room in which its thread has yet to be opened
    title: str = ""  # for that thread


@dataclass(frozen=True, slots=True)
class Inbound:
    address: Address
    id: str  # the same on every delivery, and unique in its conversation
    sender: Principal
    text: str  # as typed, less the mention of the bot
    sent_at: float
    mentioned: bool = False  # it names the bot, or replies to it
    dedicated: bool = False  # later messages here are for the bot too, with no mention


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    id: str  # opaque, at most 64 bytes
    style: Literal["primary", "danger", "plain"] = "plain"


@dataclass(frozen=True, slots=True)
class Outgoing:
    document: Document
    buttons: tuple[Button, ...] = ()
    mention: Principal | None = None  # the only person whom it may notify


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

    async def rooms(self, since: float) -> Sequence[Address]:
        """Places where someone may have begun a conversation since then."""

    async def missed(self, address: Address, since: float) -> Sequence[Inbound]:
        """What people wrote there since then, oldest first."""


def utf16_length(text: str) -> int:
    """The unit in which platforms count."""
    return len(text.encode("utf-16-le")) // 2
