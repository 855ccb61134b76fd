"""Facts on their way into the log: all are stored together, or none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from session.reducer import reduce
from session.state import State
from turngate.agents import Agent
from turngate.events import (
    Descent,
    Event,
    Fact,
    Parent,
    PreferencesChanged,
    SessionHandedOver,
    SessionStarted,
    TurnStarted,
)
from turngate.messages import File
from turngate.principals import GATEWAY, Principal
from turngate.stores import Blob

VERSION = 1  # of every event type so far


@dataclass(frozen=True, slots=True)
class Origin:
    source: str
    cause: str
    principal: Principal | None = None  # None for a driver: it acts for whoever asked


@dataclass(slots=True)
class Transaction:
    state: State  # with the events so far applied
    origin: Origin
    now: float
    new_id: Callable[[], str]
    agents: Mapping[str, Agent]
    events: list[Event[Fact]] = field(default_factory=list)
    blobs: list[Blob] = field(default_factory=list)

    @property
    def agent(self) -> Agent:
        """The one that the next turn is to have."""
        chosen = self.state.preferences
        agent = self.agents.get(chosen.agent) or self.agents[""]
        if chosen.model:
            agent = replace(agent, provider=chosen.provider, model=chosen.model)
        return replace(agent, mode=chosen.mode) if chosen.mode else agent

    def add(self, fact: Fact, by: Principal | None = None) -> Event[Fact]:
        if not isinstance(fact, SessionStarted):
            self.begin()
        state, event_id = self.state, self.new_id()
        turn = state.turn
        event = Event(
            id=event_id,
            seq=state.seq + 1,
            ts=self.now,
            session_id=state.successor or state.session_id,
            turn_id=event_id if isinstance(fact, TurnStarted) else turn.id if turn else None,
            causation_id=self.origin.cause,
            source=self.origin.source,
            principal=by or self.origin.principal or (turn.asker if turn else GATEWAY),
            type=type(fact).__name__,
            version=VERSION,
            fact=fact,
        )
        self.state = reduce(state, event)
        self.events.append(event)
        return event

    def begin(self) -> None:
        if self.state.seq == 0:
            self._start(None, 1)

    def prefer(self, **changes: Any) -> None:
        if (preferences := replace(self.state.preferences, **changes)) != self.state.preferences:
            self.add(PreferencesChanged(preferences))

    def attach(self, name: str, data: bytes) -> File:
        self.blobs.append(blob := Blob(data))
        return File(name, "", blob.digest)

    def hand_over(self, descent: Descent) -> None:
        """Close this session. Later facts go to the one that takes over."""
        self.add(SessionHandedOver(self.new_id()))
        parent = Parent(self.state.session_id, self.state.seq, descent)
        first_seq = parent.seq + 1 if descent == "fresh" else self.state.first_seq
        self._start(parent, first_seq)

    def resume(self, earlier: State) -> None:
        """Close this session, for one that has the context of an earlier one."""
        self.add(SessionHandedOver(self.new_id()))
        parent = Parent(self.state.session_id, self.state.seq, "fork")
        self.state = self.state.with_context_of(earlier)
        self._start(parent, parent.seq + 1, Parent(earlier.session_id, earlier.seq, "fork"))

    def fork(self) -> None:
        """Begin a new session from the present state, leaving the old one as it is."""
        parent = Parent(self.state.session_id, self.state.seq, "fork")
        self.state = replace(self.state, successor=self.new_id(), relays=())
        self._start(parent, self.state.first_seq)

    def _start(self, parent: Parent | None, first_seq: int, resumes: Parent | None = None) -> None:
        preferences, relays = self.state.preferences, self.state.relays
        self.add(SessionStarted(self.agent, parent, first_seq, preferences, resumes, relays))

    def follow_on(self) -> None:
        """What is added from here on is the kernel's doing, and follows from the last event."""
        if self.events:
            self.origin = Origin("kernel", self.events[-1].id)


Move = Callable[[Transaction], object]  # adds facts; pure, given what the transaction holds
