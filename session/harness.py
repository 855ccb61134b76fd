"""Binds Agents to a store and drivers, and keeps one object for each session in use."""

import asyncio
import contextlib
import logging
import secrets
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from weakref import WeakValueDictionary

from session import history, index, steps
from session.drivers import Drivers
from session.onlookers import Onlookers
from session.projections import Projection
from session.session import Runtime, Session
from session.state import State
from session.transaction import Origin, Transaction
from turngate.agents import Agent
from turngate.events import Preferences
from turngate.stores import Store
from turngate.tasks import Tasks

WARM_SESSIONS = 256  # idle ones kept in memory

log = logging.getLogger(__name__)


def random_id() -> str:
    """Long enough that nobody can guess an approval's id."""
    return secrets.token_hex(10)


class Harness:
    def __init__(
        self,
        store: Store,
        agents: Mapping[str, Agent],  # by name; "" is the default
        drivers: Drivers,
        projections: Sequence[Projection] = (),
        new_id: Callable[[], str] = random_id,
    ) -> None:
        self.store, self.agents = store, agents
        self.onlookers = Onlookers()  # they see events if this is among the projections
        self._tasks = Tasks()
        self._runtime = Runtime(
            store, agents, drivers, projections, new_id, self._tasks, self._keep
        )
        # A session is live while its effects, its followers or `_warm` hold on to it.
        self._live: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._warm: OrderedDict[Session, None] = OrderedDict()
        self._loading: dict[str, asyncio.Task[Session]] = {}

    async def start(self) -> None:
        """Take up every unfinished session. One that cannot be read stops only itself."""
        session_ids = await index.unfinished(self.store)
        opened = await asyncio.gather(*map(self.open, session_ids), return_exceptions=True)
        for session_id, outcome in zip(session_ids, opened, strict=True):
            if isinstance(outcome, BaseException):
                log.error("Session %s could not be resumed", session_id, exc_info=outcome)

    def create(self, agent: str = "") -> Session:
        """Nothing is stored until its first transaction."""
        state = State(self._runtime.new_id(), self.agents[agent], preferences=Preferences(agent))
        return Session(self._runtime, state)

    async def open(self, session_id: str) -> Session:
        """That session, or the one that has taken over from it."""
        if session := self._live.get(session_id):
            return session
        if session_id not in self._loading:
            task = self._tasks.spawn(self._load(session_id), awaited=True)
            task.add_done_callback(lambda _: self._loading.pop(session_id))
            self._loading[session_id] = task
        return await asyncio.shield(self._loading[session_id])

    async def fork(self, session_id: str, seq: int, origin: Origin) -> Session:
        """A new session that has the context of `session_id` as it was after the event `seq`."""
        past, _ = await history.load(self.store, session_id, seq)
        if not 0 < seq == past.seq:
            raise ValueError(f"session {session_id} has no event {seq}")
        session = Session(self._runtime, State(past.session_id, past.agent))

        def fork(tx: Transaction) -> None:
            tx.state = past
            tx.fork()

        await session.submit(fork, origin)
        return session

    async def drain(self, seconds: float | None = None) -> None:
        """Wait until every session is idle or waits for a person, or for `seconds` at most."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while work := [task for one in self._live.values() for task in one.work]:
                    await asyncio.wait(work)

    def evict_idle(self) -> None:
        """For after the store was changed behind our back. Nobody may be using an idle session."""
        for session_id, session in [*self._live.items()]:
            if session.state.idle:
                del self._live[session_id]
                self._warm.pop(session, None)

    async def close(self) -> None:
        """Work in flight is cut off, and recovered at the next start like after a crash."""
        await self._tasks.close()

    async def _load(self, session_id: str) -> Session:
        state, checkpointed = await history.load(self.store, session_id)
        if state.successor:
            return await self.open(state.successor)
        session = Session(self._runtime, state, checkpointed)
        await session.submit(steps.recover, Origin("recovery", f"{session_id}/{state.seq}"))
        return session

    def _keep(self, session: Session) -> None:
        self._live[session.id] = session
        self._warm[session] = None
        self._warm.move_to_end(session)
        if len(self._warm) > WARM_SESSIONS:
            self._warm.popitem(last=False)
