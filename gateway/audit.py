"""Follows every session's log into the audit sinks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from config.files import Config
from permissions.audit import entries
from permissions.audit.chain import Head
from permissions.audit.queues import Queues
from permissions.audit.quota import Quota
from permissions.audit.trail import Trail
from turngate.audit import AuditSink, SinkError
from turngate.clock import Clock, backoff
from turngate.events import Event, Fact
from turngate.principals import Principal
from turngate.stores import Change, Conflict, Records, StoreError

IDLE_SECONDS = 60  # a commit that spans a config reload wakes only the follower from before it
MAX_NOTE_CHARS = 200
LAST_NOTE = "The day's limit is reached: more like this are not recorded."

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class AuditSettings:
    enabled: bool = False


class Audit:
    """A `Projection`. Each sink is fed at its own pace, so that none can hold up another."""

    def __init__(
        self, config: Config, make: Callable[..., Any], store: Records, clock: Clock
    ) -> None:
        table = config.audit
        self.enabled = config.reader.read(AuditSettings, "audit", table, ["otlp"]).enabled
        self._home, self._mask = config.state, config.reader.secrets.mask
        self._store, self._clock = store, clock
        self._queues, self._quota = Queues(store, clock), Quota()
        self._sinks: dict[str, AuditSink] = {}
        if self.enabled:
            self._sinks["local"] = make("audit_sink", "local", "audit")
        if self.enabled and "otlp" in table:
            key = "audit.otlp"
            self._sinks["otlp"] = make("audit_sink", "otlp", key, key, table["otlp"])
        self._pending = asyncio.Event()
        self._sealed = {name: asyncio.Event() for name in self._sinks}
        self._start: Head | None = None

    def changes(self, events: Sequence[Event[Fact]]) -> Iterable[Change]:
        if not self.enabled:
            return ()
        return [*map(self._queues.pending, entries.of_events(events, self._mask))]

    def committed(self, events: Sequence[Event[Fact]]) -> None:
        if self.enabled and any(entries.of_events(events, self._mask)):
            self._pending.set()

    async def note(self, kind: str, principal: Principal, detail: str) -> None:
        """Record what has no event. `kind` is one of a few fixed words, each with its own quota."""
        now = self._clock.now()
        if not self.enabled or (left := self._quota.take(kind, principal, now)) == "none":
            return
        summary = entries.cut(self._mask(detail), MAX_NOTE_CHARS)
        details = {"summary": summary, "reason": LAST_NOTE if left == "last" else ""}
        entry = entries.entry(now, kind, principal, details, self._mask)
        try:
            await self._store.commit([self._queues.pending(entry)])
        except StoreError as error:
            log.error("The audit trail lost a note (%s): %s", kind, error)
        self._pending.set()

    async def run(self) -> None:
        """Until cancelled."""
        async with asyncio.TaskGroup() as group:
            for name, sink in self._sinks.items():
                await sink.open(self._home)
                feed = partial(self._feed, name)
                group.create_task(self._repeat(f"Audit sink {name}", feed, self._sealed[name]))
            if self.enabled:
                group.create_task(self._repeat("The audit trail", self._seal, self._pending))
            await asyncio.Future()

    async def close(self) -> None:
        """What no sink has yet stays in the store, for the next `run`."""
        for sink in self._sinks.values():
            await sink.close()

    async def _seal(self) -> None:
        if self._start is None:  # a new store carries on the chain that is on disk
            self._start = await asyncio.to_thread(Trail(self._home).head) or Head()
        await self._queues.seal(self._sinks, self._start)
        for sealed in self._sealed.values():
            sealed.set()

    async def _feed(self, name: str) -> None:
        async for key, batch in self._queues.outbox(name):
            await self._sinks[name].write(batch)
            await self._queues.delivered(key)

    async def _repeat(
        self, what: str, step: Callable[[], Awaitable[None]], wake: asyncio.Event
    ) -> None:
        """See `step` through now, for what an earlier run left, and again after each wake."""
        while True:
            wake.clear()
            for failures in count(1):
                try:
                    await step()
                    break
                except (SinkError, StoreError, Conflict, OSError) as error:
                    log.warning("%s is behind, and will catch up: %s", what, error)
                except Exception:
                    log.exception("%s broke, and will try again", what)
                await self._clock.sleep(backoff(failures))
            with suppress(TimeoutError):
                async with asyncio.timeout(IDLE_SECONDS):
                    await wake.wait()
