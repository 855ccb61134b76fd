"""Wakes a session's followers. They pull what they lack, so no queue grows behind a slow one."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from turngate.events import Event, Fact
from turngate.providers import OnDelta

RECENT_EVENTS = 64  # a follower that is further behind reads the store


class Feed:
    def __init__(self) -> None:
        self.deltas = 0  # counts up with each piece of a draft
        self._pieces: dict[str, list[str]] = {}
        self._recent: deque[Event[Fact]] = deque(maxlen=RECENT_EVENTS)
        self._followers: dict[asyncio.Event, bool] = {}  # to whether a delta wakes it

    def publish(self, events: Sequence[Event[Fact]]) -> None:
        self._recent.extend(events)
        for wake in self._followers:
            wake.set()

    def recent(self, after: int) -> list[Event[Fact]]:
        """The events past `after`, or none if some of them have been forgotten."""
        if not self._recent or self._recent[0].seq > after + 1:
            return []
        return [event for event in self._recent if event.seq > after]

    @contextmanager
    def drafting(self) -> Iterator[OnDelta]:
        """The draft lasts for one attempt at a reply."""
        pieces = self._pieces = {}

        def on_delta(kind: str, text: str) -> None:
            pieces.setdefault(kind, []).append(text)
            self.deltas += 1
            for wake, wants_deltas in self._followers.items():
                if wants_deltas:
                    wake.set()

        try:
            yield on_delta
        finally:
            pieces.clear()

    def drafted(self, kind: str) -> str:
        return "".join(self._pieces.get(kind, ()))

    @contextmanager
    def following(self) -> Iterator[asyncio.Event]:
        wake = asyncio.Event()
        self._followers[wake] = False
        try:
            yield wake
        finally:
            del self._followers[wake]
            if not self._followers:
                self._recent.clear()

    async def wait(self, wake: asyncio.Event, seconds: float | None) -> None:
        """Until the next event, or else until `seconds` pass or, with None, the next delta."""
        wake.clear()
        self._followers[wake] = seconds is None
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await wake.wait()
