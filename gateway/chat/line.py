"""Calls to one platform account: paced, given a deadline, and tried until they go through."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from gateway.chat.pacer import Pacer
from turngate.chat import Action, Address, ChatError, ChatPlatform, History
from turngate.clock import Clock, backoff

T = TypeVar("T")

CALL_SECONDS = 60
LONGEST_PAUSE = 8  # seconds between tries, so that an answer follows an outage closely

log = logging.getLogger(__name__)


class Dropped(Exception):
    """An optional call found no budget to spare, or failed."""


class Line:
    def __init__(self, name: str, platform: ChatPlatform, clock: Clock, pace: bool) -> None:
        self.name, self.platform = name, platform
        self.history = platform if isinstance(platform, History) else None
        self.pacer = Pacer(clock, pace)
        self.ready = asyncio.Event()  # the platform has logged in
        self._clock = clock

    async def call(
        self,
        action: Action,
        address: Address,
        attempt: Callable[[], Awaitable[T]],
        *,
        optional: bool = False,
    ) -> T:
        """Raises ChatError only when another try cannot help."""
        await self.ready.wait()
        budgets, failures = self.platform.budgets(action, address), 0
        while True:
            if not optional:
                await self.pacer.take(budgets, background=action == "history")
            elif not self.pacer.take_spare(budgets):
                raise Dropped
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    return await attempt()
            except TimeoutError:
                error = ChatError("no answer in time", "ambiguous")
            except ChatError as raised:
                error = raised
            if error.retry_after:
                self.pacer.hold(budgets, error.retry_after)
            if optional:
                raise Dropped from error
            if error.kind not in ("unavailable", "ambiguous"):
                raise error
            failures += 1
            log.warning(
                "%s: a %s in %s will be tried again: %s", self.name, action, address.id, error
            )
            await self._clock.sleep(error.retry_after or backoff(failures, LONGEST_PAUSE))
