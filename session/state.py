"""What a session knows: the fold of its events, never edited."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from session.context import Context
from turngate.agents import Agent
from turngate.events import ApprovalRequested, Grant, InputReceived, Preferences, Relay
from turngate.messages import ToolCall, ToolResult, Usage
from turngate.principals import Principal

BUDGET = "budget:"  # begins the subject of an approval that would extend one

# proposed → (asking →) consented → started → finished, or from any of them straight to finished
Stage = Literal["proposed", "asking", "consented", "started", "finished"]


@dataclass(frozen=True, slots=True)
class Input:
    id: str
    sender: Principal
    source: str
    fact: InputReceived

    @property
    def solitary(self) -> bool:
        """It shares a turn with no other input, so that no rights leak between them."""
        return self.fact.guest or bool(self.fact.trigger) or self.fact.call is not None


@dataclass(frozen=True, slots=True)
class Approval:
    cause: str
    request: ApprovalRequested
    asker: Principal
    at: float
    endorsers: tuple[Principal, ...] = ()
    routed: bool = False
    copies: tuple[str, ...] = ()  # accounts
    reminded: bool = False


@dataclass(frozen=True, slots=True)
class Consent:
    approvers: tuple[Principal, ...]
    shown: ApprovalRequested


@dataclass(frozen=True, slots=True)
class Call:
    request: ToolCall
    cause: str  # the event that brought it to its stage
    stage: Stage = "proposed"
    idempotent: bool = False
    consent: Consent | None = None  # a person's; None where the rules were enough
    starts: int = 0
    result: ToolResult | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    id: str
    inputs: tuple[Input, ...]
    start: int  # the length of the context before it
    request: str | None = None  # the ModelRequested event that has no reply yet
    attempt: int = 0
    spent: Mapping[str, Usage] = field(default_factory=dict)  # by model
    extended: int = 0  # times that its budget was
    calls: tuple[Call, ...] = ()  # those of the latest reply, until all have finished

    @property
    def asker(self) -> Principal:
        return self.inputs[0].sender

    @property
    def solitary(self) -> bool:
        return self.inputs[0].solitary

    @property
    def direct(self) -> bool:
        """It is one call that a person made, with no model."""
        return self.inputs[0].fact.call is not None

    @property
    def open_calls(self) -> list[Call]:
        return [call for call in self.calls if call.stage != "finished"]


@dataclass(frozen=True, slots=True)
class State:
    session_id: str
    agent: Agent
    seq: int = 0
    first_seq: int = 1  # where the history behind `context` begins
    preferences: Preferences = Preferences()
    context: Context = field(default_factory=Context.of)
    uploads: tuple[str, ...] = ()  # paths of the files that people sent
    past: tuple[Turn, ...] = ()  # the latest that have ended, which can be undone
    queue: tuple[Input, ...] = ()
    held: tuple[Input, ...] = ()  # joins the queue once approved
    turn: Turn | None = None
    approvals: tuple[Approval, ...] = ()  # open ones
    doubted: frozenset[str] = frozenset()  # fingerprints of calls whose outcome is unknown
    relays: tuple[Relay, ...] = ()
    line: str = ""  # the id of the first session of which this is a successor, or its own
    grants: tuple[Grant, ...] = ()  # given for that line; each holds while its record stands
    spent: Mapping[str, Usage] = field(default_factory=dict)  # by model
    extended: int = 0  # times that its budget was
    successor: str | None = None

    @property
    def usage(self) -> Usage:
        return sum(self.spent.values(), Usage())

    @property
    def acting(self) -> Agent:
        """The Agent, less the tools that the present turn must do without."""
        if not self.turn or (listed := self.turn.inputs[0].fact.tools) is None:
            return self.agent
        return replace(self.agent, tools=tuple(one for one in self.agent.tools if one in listed))

    @property
    def busy(self) -> bool:
        return bool(self.turn or self.queue or self.approvals)

    @property
    def idle(self) -> bool:
        """Nothing more will happen until someone writes."""
        return not (self.busy or self.relays)

    @property
    def blocking(self) -> list[ApprovalRequested]:
        """The open approvals that the turn waits for."""
        held = {one.id for one in self.held}
        return [one.request for one in self.approvals if one.request.subject not in held]

    def with_context_of(self, other: "State") -> "State":
        """With what belongs to it: its files, the turns to undo, and the calls in doubt."""
        return replace(
            self,
            context=other.context,
            uploads=other.uploads,
            past=other.past,
            turn=other.turn,
            doubted=other.doubted,
        )

    def waiting(self, input_id: str) -> Input | None:
        return next((one for one in (*self.queue, *self.held) if one.id == input_id), None)

    def call(self, call_id: str) -> Call | None:
        calls = self.turn.calls if self.turn else ()
        return next((call for call in calls if call.request.id == call_id), None)

    def approval(self, approval_id: str) -> Approval | None:
        return next((one for one in self.approvals if one.request.approval_id == approval_id), None)
