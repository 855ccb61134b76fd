"""A channel drives sessions; it does not own them."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

from turngate.chat import Button, Inbound
from turngate.events import Event, Fact, Signal
from turngate.markdown import Document
from turngate.messages import File
from turngate.principals import Principal
from turngate.stores import Records


class SessionLike(Protocol):
    """A session and, after it, whichever session takes over from it."""

    @property
    def id(self) -> str: ...

    @property
    def first_seq(self) -> int:
        """Where the history that the model remembers begins."""

    @property
    def last_seq(self) -> int: ...

    def follow(self, after: int, draft_interval: float) -> AsyncGenerator[Event[Fact] | Signal]:
        """Every event past `after`, with no gap or repeat, then each as it happens.

        Drafts come at most once in `draft_interval` seconds. A slow reader slows nobody else.
        """


@dataclass(frozen=True, slots=True)
class Shown:
    """What people see of an event."""

    document: Document
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    brief: Document = ()  # enough in place of `document` where `file` can be sent
    opens: str = ""  # the approval that `buttons` decide
    settles: str = ""  # no message of its own: it replaces the buttons of this approval


class Handle(Protocol):
    async def wait(self) -> None:
        """Raises SetupError if the channel can no longer work; otherwise never returns."""

    async def stop(self) -> None: ...


class ChannelHost(Protocol):
    """The gateway, as a channel sees it. The channel lets in nobody but the gateway's owner."""

    @property
    def records(self) -> Records: ...

    def announce(self, text: str) -> None:
        """Tell the person at the gateway's terminal."""

    async def session(self, conversation_id: str) -> SessionLike: ...

    async def receive(self, message: Inbound) -> None:
        """Store a prompt or carry out a command. A repeat does nothing."""

    async def press(self, button_id: str, presser: Principal) -> str:
        """Returns what to tell the presser, if anything."""

    async def show(self, event: Event[Fact]) -> Shown | None: ...

    async def blob(self, digest: str) -> bytes | None: ...

    async def parse(self, markdown: str) -> Document: ...


class Channel(Protocol):
    name: str

    async def start(self, host: ChannelHost) -> Handle: ...
