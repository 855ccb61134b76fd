"""One live session: commits its facts one transaction at a time, and runs its effects."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import get_args

from session import checkpoints, history, index, steps
from session.codec import encode
from session.drivers import Drivers
from session.effects import Effect, Work, effects
from session.feed import Feed
from session.projections import Projection
from session.state import State
from session.transaction import Move, Origin, Transaction
from turngate.agents import Agent
from turngate.clock import backoff
from turngate.events import CaughtUp, Draft, Event, Fact, NoticeGiven, Signal
from turngate.stores import Append, Change, Store, StoreError
from turngate.tasks import Tasks

WORK = get_args(Work)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Runtime:
    """What a harness lends to its sessions."""

    store: Store
    agents: Mapping[str, Agent]
    drivers: Drivers
    projections: Sequence[Projection]
    new_id: Callable[[], str]
    tasks: Tasks
    committed: Callable[["Session"], None]


class Session:
    """When a successor takes over, this object becomes the successor."""

    def __init__(self, runtime: Runtime, state: State, checkpointed: int = 0) -> None:
        self.state = state  # only ever what is committed
        self._runtime = runtime
        self._checkpointed = checkpointed
        self._lock = asyncio.Lock()
        self._feed = Feed()
        self._running: dict[Effect, asyncio.Task[None]] = {}

    @property
    def id(self) -> str:
        return self.state.session_id

    @property
    def first_seq(self) -> int:
        return self.state.first_seq

    @property
    def last_seq(self) -> int:
        return self.state.seq

    @property
    def work(self) -> list[asyncio.Task[None]]:
        """The effects in flight that will end by themselves before long."""
        return [task for effect, task in self._running.items() if effect.kind in WORK]

    async def submit(
        self, move: Move, origin: Origin, also: Sequence[Change] = ()
    ) -> list[Event[Fact]]:
        """Commit what `move` adds and all that follows from it, together with `also`.

        It goes through even if the caller is cancelled: state and log must not drift apart.
        """
        task = self._runtime.tasks.spawn(self._transact(move, origin, also), awaited=True)
        return await asyncio.shield(task)

    async def _transact(
        self, move: Move, origin: Origin, also: Sequence[Change] = ()
    ) -> list[Event[Fact]]:
        run = self._runtime
        async with self._lock:
            tx = Transaction(self.state, origin, run.drivers.clock.now(), run.new_id, run.agents)
            move(tx)
            steps.advance(tx, run.drivers.blocks.mode)
            changes = [*also, *_appends(tx.events), *tx.blobs]
            changes += index.writes(self.state, tx.state, tx.events)
            projections = [*run.projections]
            changes += [change for one in projections for change in one.changes(tx.events)]
            if checkpoint := tx.state.idle and checkpoints.is_due(tx.state, self._checkpointed):
                changes.append(checkpoints.write(tx.state))
            if changes:
                await run.store.commit(changes)
            if checkpoint:
                self._checkpointed = tx.state.seq
            self.state = tx.state
            for projection in projections:
                projection.committed(tx.events)
            run.committed(self)
            self._reconcile()
            self._feed.publish(tx.events)
            return tx.events

    def _reconcile(self) -> None:
        wanted = list(effects(self.state))
        for effect in self._running.keys() - wanted:
            task = self._running.pop(effect)
            if task is not asyncio.current_task():
                task.cancel()
        for effect in wanted:
            if effect not in self._running:
                self._running[effect] = self._runtime.tasks.spawn(self._perform(effect, self.state))

    async def _perform(self, effect: Effect, state: State) -> None:
        """Only the holder of the lock cancels this task, so it is never cut off in mid-commit."""
        origin = Origin(effect.kind, effect.cause)
        try:
            await self._record(
                await self._runtime.drivers.perform(effect, state, self._feed), origin
            )
        except Exception:  # it would fail the same way again, and the session would hang on it
            log.exception("Session %s cannot take the outcome of %s", self.id, effect.kind)
            await self._record(_give_up, origin)

    async def _record(self, outcome: Move, origin: Origin) -> None:
        for failures in count(1):
            try:
                await self._transact(outcome, origin)
                return
            except StoreError as error:
                log.error("Session %s waits to store an outcome: %s", self.id, error)
                await self._runtime.drivers.clock.sleep(backoff(failures))

    async def follow(
        self, after: int, draft_interval: float
    ) -> AsyncGenerator[Event[Fact] | Signal]:
        feed, now = self._feed, asyncio.get_running_loop().time
        told, deltas, next_draft = -1, 0, 0.0
        with feed.following() as wake:
            while True:
                if after < self.state.seq:
                    async for event in self.events(after):
                        after = event.seq
                        yield event
                elif told != after:
                    told = after
                    yield CaughtUp(after, self.state.turn is not None, self.state.idle)
                elif deltas != feed.deltas and now() >= next_draft:
                    deltas = feed.deltas
                    if draft := self._draft():
                        next_draft = now() + draft_interval
                        yield draft
                else:
                    await feed.wait(wake, None if deltas == feed.deltas else next_draft - now())

    async def events(self, after: int) -> AsyncIterator[Event[Fact]]:
        """Those past `after` that are committed by now."""
        if recent := self._feed.recent(after):
            for event in recent:
                yield event
        else:
            async for event in history.read(self._runtime.store, self.id, after, self.state.seq):
                yield event

    async def event(self, seq: int) -> Event[Fact]:
        [event] = [one async for one in history.read(self._runtime.store, self.id, seq - 1, seq)]
        return event

    def _draft(self) -> Draft | None:
        mask = self._runtime.drivers.mask
        text, reasoning = (mask(self._feed.drafted(k), partial=True) for k in ("text", "reasoning"))
        return Draft(text, reasoning) if text or reasoning else None


def _give_up(tx: Transaction) -> None:
    tx.add(NoticeGiven("Something broke inside the gateway. Its log has the cause."))
    steps.stop(tx)


def _appends(events: Sequence[Event[Fact]]) -> list[Change]:
    runs = (list(run) for _, run in groupby(events, lambda event: event.session_id))
    return [Append(run[0].session_id, run[0].seq - 1, [*map(encode, run)]) for run in runs]
