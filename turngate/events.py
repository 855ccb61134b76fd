"""The facts in a session's log, and the signals that pass beside it.

Stored events are forever. A class keeps its name, and a new field needs a default.
"""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from turngate.agents import Agent
from turngate.chat import Address, Attachment, Remark
from turngate.messages import AssistantMessage, File, ToolCall, ToolResult, Usage
from turngate.principals import Principal

Verdict = Literal["allow", "ask", "deny"]
Decision = Literal["allowed", "denied", "answered", "expired", "cancelled"]
Ending = Literal["answered", "halted", "stopped", "failed", "refused"]
Descent = Literal["successor", "fork", "fresh"]


@dataclass(frozen=True, slots=True)
class Parent:
    """A successor inherits the whole state at `seq`, a fork its context, a fresh start nothing."""

    session_id: str
    seq: int
    descent: Descent


@dataclass(frozen=True, slots=True)
class Preferences:
    """What was chosen for a conversation. It outlasts `/new`. Empty text means the default."""

    agent: str = ""
    provider: str = ""
    model: str = ""
    mode: str = ""
    verbose: Literal["off", "steps", "full"] = "steps"
    listen: Literal["", "all", "mention"] = ""
    listen_since: float = 0  # what was said before then keeps the meaning that it had
    paused: bool = False


@dataclass(frozen=True, slots=True)
class Saved:
    """A file that a person sent."""

    file: File
    path: str  # where this session's tools can read it
    viewable: bool  # a model can look at it, so it is a blob too


@dataclass(frozen=True, slots=True)
class Needs:
    """What must be fetched from the platform before an input can run."""

    attachments: tuple[Attachment, ...] = ()
    album: bool = False  # a moment, for the rest of it to arrive
    remarks_since: float | None = None
    name: bool = False


@dataclass(frozen=True, slots=True)
class PreferencesChanged:
    preferences: Preferences


@dataclass(frozen=True, slots=True)
class SessionHandedOver:
    successor: str


@dataclass(frozen=True, slots=True)
class InputReceived:
    text: str
    speaker: str = ""  # named to the model where several people talk
    guest: bool = False
    call: ToolCall | None = None  # a person's own tool call, made with no model
    held: bool = False  # it waits for an approval of its own
    address: Address | None = None
    message_id: str = ""
    quoted: tuple[Remark, ...] = ()
    saved: tuple[Saved, ...] = ()
    problems: tuple[str, ...] = ()  # with what could not be fetched
    needs: Needs | None = None
    answers: bool = (
        False  # the turn's asker wrote it in answer to a question, so it joins that turn
    )
    trigger: str = ""  # the hook or schedule that sent it, as in "hook:ci"
    tools: tuple[str, ...] | None = None  # of the agent's, the only ones that its turn has


@dataclass(frozen=True, slots=True)
class InputPrepared:
    """What the input needed has been fetched, or given up on."""

    input_id: str
    speaker: str
    quoted: tuple[Remark, ...] = ()
    saved: tuple[Saved, ...] = ()
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class InputEdited:
    input_id: str
    text: str


@dataclass(frozen=True, slots=True)
class CommandReceived:
    """A message for the gateway itself. The model does not see it."""

    text: str


@dataclass(frozen=True, slots=True)
class InputBlocked:
    """The input before this one must wait until an open approval is decided."""

    approval_id: str
    title: str


@dataclass(frozen=True, slots=True)
class TurnStarted:
    inputs: tuple[str, ...]  # ids of InputReceived events


@dataclass(frozen=True, slots=True)
class InputsJoined:
    inputs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ModelRequested:
    messages: int  # the prompt is the context up to here
    digest: str
    attempt: int = 1


@dataclass(frozen=True, slots=True)
class ModelReplied:
    message: AssistantMessage
    usage: Usage
    model: str = ""  # "provider/model"


@dataclass(frozen=True, slots=True)
class CallJudged:
    call_id: str
    verdict: Verdict
    reason: str
    idempotent: bool = False
    tool: str = ""
    summary: str = ""  # of what it would do, masked and cut short


@dataclass(frozen=True, slots=True)
class Grant:
    """Consent given ahead, for the calls of one tool that match a pattern."""

    tool: str
    kind: str  # how `pattern` is read
    pattern: str
    workspace: str
    description: str  # plain text that says exactly what it covers


@dataclass(frozen=True, slots=True)
class Terms:
    """Who decides an approval, and what else they may give."""

    reason: str = ""
    place: str = ""  # where the call would run
    approvers: tuple[str, ...] = ()  # people or accounts; with none, anyone who may approve
    count: int = 1  # of different people
    owners_only: bool = False
    grants: tuple[Grant, ...] = ()  # what "Allow for session" and "Always" would give
    notify: tuple[str, ...] = ()  # accounts whose direct chats get a copy of the card
    notify_after: float = 0  # seconds
    remind: bool = False


@dataclass(frozen=True, slots=True)
class ApprovalRequested:
    approval_id: str
    subject: str  # the id of a call or of a held input, or "budget:" and a scope
    title: str
    detail: str
    language: str
    expires_at: float
    choices: tuple[str, ...] = ()  # it is a question, to be answered rather than allowed
    terms: Terms = Terms()


@dataclass(frozen=True, slots=True)
class ApprovalRouted:
    """These accounts get a copy of the card."""

    approval_id: str
    accounts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ApprovalReminded:
    approval_id: str
    note: str  # Markdown


@dataclass(frozen=True, slots=True)
class ApprovalEndorsed:
    """The event's principal allows it, but more people must."""

    approval_id: str
    missing: int


@dataclass(frozen=True, slots=True)
class ApprovalSettled:
    """The event's principal is the decider."""

    approval_id: str
    decision: Decision
    answer: str = ""  # the choice, or a denier's note
    granted: Literal["", "session", "always"] = ""


@dataclass(frozen=True, slots=True)
class GrantsChanged:
    """For the session, or with `standing` for all sessions."""

    given: tuple[Grant, ...] = ()
    revoked: tuple[Grant, ...] = ()
    standing: bool = False


@dataclass(frozen=True, slots=True)
class BudgetExtended:
    """One more whole allowance, for the present turn, session, person or day."""

    scope: str


@dataclass(frozen=True, slots=True)
class ToolStarted:
    call_id: str


@dataclass(frozen=True, slots=True)
class ToolInterrupted:
    """An idempotent call was in flight at a crash, and will start again."""

    call_id: str


@dataclass(frozen=True, slots=True)
class ToolFinished:
    result: ToolResult
    tool: str
    blob: str = ""  # digest of the whole output, when `result` holds only its ends
    direct: bool = False  # a person made the call, so the result is their answer
    file: File | None = None  # for people


@dataclass(frozen=True, slots=True)
class StopRequested:
    """Drops every input that is still waiting."""


@dataclass(frozen=True, slots=True)
class TurnEnded:
    ending: Ending
    note: str = ""  # Markdown for people


@dataclass(frozen=True, slots=True)
class TurnUndone:
    """The model forgets the latest turn that it remembers."""


@dataclass(frozen=True, slots=True)
class NoticeGiven:
    """The gateway's own words, such as a command's reply. The model does not see them."""

    text: str  # Markdown
    file: File | None = None


@dataclass(frozen=True, slots=True)
class CardCopied:
    """Another session's approval can be decided from here. The event's principal asked for it."""

    request: ApprovalRequested


@dataclass(frozen=True, slots=True)
class CopySettled:
    settled: ApprovalSettled


@dataclass(frozen=True, slots=True)
class PairingRequested:
    """The event's principal, a stranger, would like to be admitted."""

    code: str


@dataclass(frozen=True, slots=True)
class Relay:
    """A fact on its way to the session of someone's direct chat. It holds one of the three."""

    id: str
    account: str  # "channel:user"
    principal: Principal
    card: CardCopied | None = None
    outcome: CopySettled | None = None
    notice: NoticeGiven | None = None


@dataclass(frozen=True, slots=True)
class Relayed:
    relay_id: str


@dataclass(frozen=True, slots=True)
class SessionStarted:
    agent: Agent
    parent: Parent | None = None
    first_seq: int = 1  # where the history that it inherits begins
    preferences: Preferences = Preferences()
    resumes: Parent | None = None  # an earlier session, whose context it takes instead
    relays: tuple[Relay, ...] = ()  # that its parent had yet to pass on


Fact = (
    SessionStarted
    | SessionHandedOver
    | PreferencesChanged
    | InputReceived
    | InputPrepared
    | InputEdited
    | CommandReceived
    | InputBlocked
    | TurnStarted
    | InputsJoined
    | ModelRequested
    | ModelReplied
    | CallJudged
    | ApprovalRequested
    | ApprovalRouted
    | ApprovalReminded
    | ApprovalEndorsed
    | ApprovalSettled
    | GrantsChanged
    | BudgetExtended
    | ToolStarted
    | ToolInterrupted
    | ToolFinished
    | StopRequested
    | TurnEnded
    | TurnUndone
    | NoticeGiven
    | CardCopied
    | CopySettled
    | PairingRequested
    | Relayed
)
F = TypeVar("F", bound=Fact, covariant=True)


@dataclass(frozen=True, slots=True)
class Event(Generic[F]):
    id: str
    seq: int  # a child session numbers on from its parent
    ts: float
    session_id: str
    turn_id: str | None  # the id of the turn's TurnStarted; None between turns
    causation_id: str  # an earlier event's id, or the key of the message or press behind it
    source: str  # the channel or driver that reported it
    principal: Principal
    type: str
    version: int
    fact: F


@dataclass(frozen=True, slots=True)
class Draft:
    """All that the model has streamed so far in the present attempt."""

    text: str
    reasoning: str


@dataclass(frozen=True, slots=True)
class CaughtUp:
    """The follower has now seen every event."""

    seq: int
    working: bool  # a turn is under way
    idle: bool  # nothing more will happen until someone writes


Signal = Draft | CaughtUp
