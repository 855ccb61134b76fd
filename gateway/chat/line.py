"""Calls to one platform account: paced, given a deadline, and tried until they go through."""

import asyncio
import logging
import math
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from gateway.chat.pacer import Pacer
from gateway.text.literals import line
from turngate.chat import (
    Action,
    Address,
    ChatError,
    ChatPlatform,
    Directs,
    Files,
    Groups,
    History,
    Names,
    Outgoing,
    Receipts,
    Streams,
)
from turngate.clock import Clock, backoff

T = TypeVar("T")

CALL_SECONDS = 120  # enough for a large file; each platform has shorter deadlines of its own
OPTIONAL_SECONDS = 5  # an answer may be waiting behind it
PARALLEL_DOWNLOADS = 4
LONGEST_PAUSE = 8  # seconds between tries, so that an answer follows an outage closely

log = logging.getLogger(__name__)


class Dropped(Exception):
    """An optional call found no budget to spare, or failed."""


class Line:
    def __init__(self, name: str, platform: ChatPlatform, clock: Clock, pace: bool) -> None:
        self.name, self.platform = name, platform
        self.history = platform if isinstance(platform, History) else None
        self.files = platform if isinstance(platform, Files) else None
        self.receipts = platform if isinstance(platform, Receipts) else None
        self.streams = platform if isinstance(platform, Streams) else None
        self.names = platform if isinstance(platform, Names) else None
        self.directs = platform if isinstance(platform, Directs) else None
        self.groups = platform if isinstance(platform, Groups) else None
        self.memberships: dict[tuple[str, str], tuple[bool, float]] = {}  # and when each was read
        self.downloads = asyncio.Semaphore(PARALLEL_DOWNLOADS)
        self.receipts_lapse = False  # known to vanish by themselves
        self.pacer = Pacer(clock, pace)
        self.connected_at = 0.0
        self.online = False  # it can hear people now
        self.ready = asyncio.Event()  # the platform has logged in
        self._clock = clock

    async def aside(self, address: Address, text: str) -> None:
        """Say what belongs in no session, if there is budget to spare."""
        message, tag = Outgoing((line(text),)), secrets.token_hex(12)
        with suppress(Dropped):
            await self.call(
                "post", address, lambda: self.platform.post(address, message, tag), optional=True
            )

    async def call(
        self,
        action: Action,
        address: Address,
        attempt: Callable[[], Awaitable[T]],
        *,
        optional: bool = False,
        later: Action | None = None,
        background: bool = False,
        tries: float = math.inf,
    ) -> T:
        """Raises ChatError when another try cannot help, or after `tries` of them.

        An optional call is tried once, on spare budget: its own and that of a `later` call.
        """
        await self.ready.wait()
        budgets, failures = self.platform.budgets(action, address), 0
        owed = (
            [one for one in self.platform.budgets(later, address) if one not in budgets]
            if later
            else []
        )
        while True:
            if not optional:
                await self.pacer.take(budgets, background=background)
            elif not self.pacer.take_spare([*budgets, *owed]):
                raise Dropped
            try:
                async with asyncio.timeout(OPTIONAL_SECONDS if optional else CALL_SECONDS):
                    return await attempt()
            except TimeoutError:
                error = ChatError("no answer in time", "ambiguous")
            except ChatError as raised:
                error = raised
            if error.retry_after:
                self.pacer.hold(budgets, error.retry_after)
            if optional:
                raise Dropped from error
            failures += 1
            if error.kind not in ("unavailable", "ambiguous") or failures >= tries:
                raise error
            log.warning(
                "%s: a %s in %s will be tried again: %s", self.name, action, address.id, error
            )
            await self._clock.sleep(error.retry_after or backoff(failures, LONGEST_PAUSE))
