"""Requests from the internet, as the public listener hands them on. Trust nothing in one."""

import asyncio
import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, NoReturn, Protocol, TypeVar, runtime_checkable

from turngate.clock import Clock
from turngate.stores import Records

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class WebRequest:
    headers: Mapping[str, str]  # looked up in any letter case
    body: bytes

    def has_header(self, name: str, secret: str) -> bool:
        """Compares in constant time."""
        given = self.headers.get(name, "").encode(errors="replace")
        return hmac.compare_digest(given, secret.encode())


@dataclass(frozen=True, slots=True)
class WebResponse:
    status: int
    text: str = ""
    media_type: str = "text/plain"
    retry_after: int | None = None


OK = WebResponse(200)
MALFORMED = WebResponse(400, "Malformed.")
UNAUTHORIZED = WebResponse(401, "Unauthorized.")
UNAVAILABLE = WebResponse(503, "Try again later.", retry_after=5)


@dataclass(frozen=True, slots=True)
class WebhookHost:
    records: Records
    clock: Clock
    add_secret: Callable[[str], None]  # to be masked from now on


@runtime_checkable
class Webhooks(Protocol):
    """For a chat platform that can push what it hears to a public URL."""

    uses_webhook: bool  # if not, the rest is never called

    async def take(self, request: WebRequest) -> WebResponse:
        """Authenticate it, then answer once it is stored. UNAVAILABLE unless `listen` runs."""

    async def publish(self, url: str, host: WebhookHost) -> str:
        """Have the platform push to `url`, which works, and tell the inbox that it is connected.

        Returns what the owner must do by hand, if anything. After ChatError or StoreError it is
        called again.
        """

    def withdraw(self) -> None:
        """The URL has stopped working."""


class Listening(Generic[T]):
    """What a platform's `listen` lends to `take` and `publish` for as long as it runs."""

    def __init__(self) -> None:
        self.now: T | None = None
        self._begun = asyncio.Event()

    async def lend(self, lent: T) -> NoReturn:
        self.now = lent
        self._begun.set()
        try:
            while True:
                await asyncio.Event().wait()
        finally:
            self.now = None
            self._begun.clear()

    async def wait(self) -> T:
        while self.now is None:
            await self._begun.wait()
        return self.now


def wants_webhook(transport: str, usual: str) -> bool:
    """Reads a `transport` setting. Raises ValueError for one that is neither."""
    chosen = transport.strip().lower()
    if chosen not in (usual, "webhook"):
        raise ValueError(f'`transport` is "{usual}" or "webhook".')
    return chosen == "webhook"


def uses_webhook(channel: object) -> bool:
    return getattr(channel, "uses_webhook", False)
