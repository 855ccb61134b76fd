"""What a session knows: the fold of its events, never edited."""

from dataclasses import dataclass, field
from typing import Literal

from session.context import Context
from turngate.agents import Agent
from turngate.events import ApprovalRequested, InputReceived
from turngate.messages import ToolCall, ToolResult, Usage
from turngate.principals import Principal

# proposed → (asking →) consented → started → finished, or from any of them straight to finished
Stage = Literal["proposed", "asking", "consented", "started", "finished"]


@dataclass(frozen=True, slots=True)
class Input:
    id: str
    sender: Principal
    fact: InputReceived

    @property
    def solitary(self) -> bool:
        """It shares a turn with no other input, so that no rights leak between them."""
        return self.fact.guest or self.fact.call is not None


@dataclass(frozen=True, slots=True)
class Approval:
    cause: str
    request: ApprovalRequested


@dataclass(frozen=True, slots=True)
class Consent:
    approver: Principal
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
    asker: Principal
    start: int  # the length of the context before it
    guest: bool = False
    direct: bool = False  # one call that a person made, and no model
    request: str | None = None  # the ModelRequested event that has no reply yet
    attempt: int = 0
    calls: tuple[Call, ...] = ()  # those of the latest reply, until all have finished

    @property
    def open_calls(self) -> list[Call]:
        return [call for call in self.calls if call.stage != "finished"]


@dataclass(frozen=True, slots=True)
class State:
    session_id: str
    agent: Agent
    seq: int = 0
    first_seq: int = 1  # where the history behind `context` begins
    context: Context = field(default_factory=Context.of)
    queue: tuple[Input, ...] = ()
    held: tuple[Input, ...] = ()  # joins the queue once approved
    turn: Turn | None = None
    approvals: tuple[Approval, ...] = ()  # open ones
    doubted: frozenset[str] = frozenset()  # fingerprints of calls whose outcome is unknown
    usage: Usage = field(default_factory=Usage)
    successor: str | None = None

    @property
    def idle(self) -> bool:
        return not (self.turn or self.queue or self.approvals)

    @property
    def blocking(self) -> list[ApprovalRequested]:
        """The open approvals that the turn waits for."""
        held = {one.id for one in self.held}
        return [one.request for one in self.approvals if one.request.subject not in held]

    def call(self, call_id: str) -> Call | None:
        calls = self.turn.calls if self.turn else ()
        return next((call for call in calls if call.request.id == call_id), None)

    def approval(self, approval_id: str) -> ApprovalRequested | None:
        requests = (one.request for one in self.approvals)
        return next((one for one in requests if one.approval_id == approval_id), None)
