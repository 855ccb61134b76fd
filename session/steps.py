"""Which facts follow from a person's request, a driver's outcome or a restart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

from session.reducer import fingerprint
from session.state import BUDGET, Call, Input, State, Turn
from session.transaction import Transaction
from turngate import events as e
from turngate.agents import Mode
from turngate.chat import Upload
from turngate.messages import Status, ToolResult
from turngate.principals import GATEWAY
from turngate.providers import ModelReply
from turngate.tools import MAX_RESULT_CHARS, Intent

MAX_ATTEMPTS = 5  # across restarts, so that work which brings the gateway down cannot loop
MAX_WAITING = 50  # inputs of one session
MAX_TRIGGERED = 25  # waiting inputs past which only people can add more
MAX_INPUT_CHARS = 200_000
MAX_SUMMARY_CHARS = 1000

UNKNOWN = (
    "The gateway restarted while this call was running, so its outcome is unknown. It was not run"
    " again. Check what it did before you repeat it."
)
RESULTS: dict[e.Decision, tuple[Status, str]] = {
    "denied": ("denied", "Not run: a person denied it."),
    "answered": ("output", "They chose none of those, and wrote a message instead."),
    "expired": ("expired", "Not run: the request expired with no decision."),
    "cancelled": ("cancelled", "Not run: the turn was stopped."),
}
WITH_ANSWER = {"answered": "They chose: ", "denied": "Not run: a person denied it, and said: "}


class Backlog(Exception):
    """Too much is waiting in the session. Nothing was stored."""


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the gate says of a call. For a denial or an invalid call, the model reads `reason`."""

    verdict: e.Verdict
    reason: str
    intent: Intent | None = None  # None for a call that its tool cannot make sense of
    idempotent: bool = False
    patience: float = 0  # seconds for which an approval stays open
    terms: e.Terms = e.Terms()
    consented: bool = False  # the call has the consent of people who can still give it


# What people ask for


def accept(tx: Transaction, fact: e.InputReceived) -> e.Event[e.Fact] | None:
    """Queue an input, or refuse it in plain sight."""
    if len(fact.text) > MAX_INPUT_CHARS:
        refusal = f"it is longer than {MAX_INPUT_CHARS:,} characters"
    elif len(tx.state.queue) + len(tx.state.held) >= MAX_WAITING:
        refusal = f"{MAX_WAITING} are already waiting. Send it again when they are done"
    else:
        if fact.call:
            fact = replace(fact, call=replace(fact.call, id=_call_id(tx.state, 0)))
        turn, is_asked = tx.state.turn, any(request.choices for request in tx.state.blocking)
        is_asker = turn is not None and tx.origin.principal == turn.asker
        if (answers := is_asked and is_asker and not (fact.call or fact.held)) != fact.answers:
            fact = replace(fact, answers=answers)
        event = tx.add(fact)
        if not fact.held:
            _account_for_wait(tx, fact)
        return event
    tx.add(e.NoticeGiven(f"I did not take that message: {refusal}."))
    return None


def trigger(tx: Transaction, fact: e.InputReceived, *, stacks: bool) -> None:
    """Queue a hook's or a schedule's input. It answers no question, and displaces no card."""
    unfinished = (*tx.state.queue, *(tx.state.turn.inputs if tx.state.turn else ()))
    if not stacks and any(one.fact.trigger == fact.trigger for one in unfinished):
        raise Backlog("its last turn has not ended")
    if len(tx.state.queue) + len(tx.state.held) >= MAX_TRIGGERED:
        raise Backlog(f"{MAX_TRIGGERED} messages are waiting in its conversation")
    tx.add(fact)


def _account_for_wait(tx: Transaction, fact: e.InputReceived) -> None:
    """Text can take the place of an answer to a question, but it is never consent."""
    turn = tx.state.turn
    if turn and (fact.answers or tx.state.queue[-1] in _joining(tx.state, turn)):
        for question in [request for request in tx.state.blocking if request.choices]:
            decide(tx, question.approval_id, "answered", "")
    if blocking := tx.state.blocking:
        tx.add(e.InputBlocked(blocking[0].approval_id, blocking[0].title))
    elif tx.state.preferences.paused:
        tx.add(e.NoticeGiven("I am paused. I will read that after `/continue`."))


def edit(tx: Transaction, message_id: str, text: str) -> None:
    """Only a message that is still waiting can change, and not one that a card shows."""
    for one in tx.state.queue:
        same = one.fact.message_id == message_id and one.sender == tx.origin.principal
        if same and not one.fact.call and one.fact.text != text and len(text) <= MAX_INPUT_CHARS:
            tx.add(e.InputEdited(one.id, text))


def hold(tx: Transaction, fact: e.InputReceived, question: str, patience: float) -> None:
    """Store an input that runs only if someone approves it."""
    if event := accept(tx, replace(fact, held=True)):
        _request_approval(tx, event.id, Intent(question, fact.text), patience)


def decide(
    tx: Transaction,
    approval_id: str,
    decision: e.Decision,
    answer: str = "",
    granted: Literal["", "session", "always"] = "",
) -> None:
    """The first decision wins. One that comes too late finds the approval expired."""
    if not (approval := tx.state.approval(approval_id)):
        return
    request = approval.request
    if decision == ("allowed" if request.choices else "answered"):
        return
    if decision == "expired" or (decision != "cancelled" and tx.now >= request.expires_at):
        tx.add(e.ApprovalSettled(approval_id, decision := "expired"), by=GATEWAY)
    else:
        tx.add(e.ApprovalSettled(approval_id, decision, answer, granted))
    if decision == "allowed" and granted:
        tx.add(e.GrantsChanged(request.terms.grants, standing=granted == "always"))
    if request.subject.startswith(BUDGET):
        if decision == "allowed":
            tx.add(e.BudgetExtended(request.subject.removeprefix(BUDGET)), by=approval.asker)
        elif decision != "cancelled":
            tx.add(e.TurnEnded("halted", "I stopped, since the budget was not extended."))
    elif decision != "allowed" and (call := tx.state.call(request.subject)):
        status, text = RESULTS[decision]
        if answer and decision in WITH_ANSWER:
            text = WITH_ANSWER[decision] + answer
        finish(tx, call, status, text)


def endorse(tx: Transaction, approval_id: str, missing: int) -> None:
    """Allow what needs more people than have allowed it so far."""
    if tx.state.approval(approval_id):
        tx.add(e.ApprovalEndorsed(approval_id, missing))


def remind(tx: Transaction, approval_id: str) -> None:
    approval = tx.state.approval(approval_id)
    assert approval
    if (left := approval.request.expires_at - tx.now) <= 0:
        decide(tx, approval_id, "expired")
        return
    soon = f"{left / 3600:.0f} hours" if left > 5400 else f"{left / 60:.0f} minutes"
    note = (
        f"⏰ Request `{short_code(approval_id)}` still waits for a decision. It expires in {soon}."
    )
    tx.add(e.ApprovalReminded(approval_id, note), by=approval.asker)


def short_code(approval_id: str) -> str:
    """What people type to tell one open card from another."""
    return approval_id[:4]


def route(tx: Transaction, approval_id: str, accounts: Sequence[str]) -> None:
    if tx.state.approval(approval_id):
        tx.add(e.ApprovalRouted(approval_id, tuple(accounts)))


def deny_all(tx: Transaction, approval_id: str) -> None:
    """Deny all that the turn waits for, provided that `approval_id` is still among it."""
    if tx.state.approval(approval_id):
        for request in tx.state.blocking:
            decide(tx, request.approval_id, "denied")


def stop(tx: Transaction) -> None:
    """End the turn and drop what waits. Committing this cancels the work in flight."""
    dropped = len(tx.state.queue) + len(tx.state.held)
    tx.add(e.StopRequested())
    tx.prefer(paused=False)
    for approval in tx.state.approvals:
        decide(tx, approval.request.approval_id, "cancelled")
    note = f"Stopped. Waiting messages dropped: {dropped}." if dropped else "Stopped."
    if not (turn := tx.state.turn):
        tx.add(e.NoticeGiven(note))
        return
    for call in turn.open_calls:
        begun = "Stopped while it was running. It may have done part of its work."
        finish(tx, call, "cancelled", begun if call.starts else RESULTS["cancelled"][1])
    tx.add(e.TurnEnded("stopped", note))


# What drivers report


def replied(tx: Transaction, reply: ModelReply) -> None:
    model = f"{tx.state.agent.provider}/{tx.state.agent.model}"
    calls = (replace(c, id=_call_id(tx.state, n)) for n, c in enumerate(reply.message.calls))
    tx.add(e.ModelReplied(replace(reply.message, calls=tuple(calls)), reply.usage, model))


def over_budget(tx: Transaction, scope: str, ruling: Ruling) -> None:
    """The model is not asked until an owner has extended the budget."""
    _request_approval(tx, BUDGET + scope, Intent(ruling.reason), ruling.patience, ruling.terms)


def judged(tx: Transaction, call: Call, ruling: Ruling) -> None:
    ruling = _doubting(tx, call, ruling)
    intent, request = ruling.intent, call.request
    summary = f"{intent.title}\n{intent.detail}".strip()[:MAX_SUMMARY_CHARS] if intent else ""
    tx.add(
        e.CallJudged(
            request.id, ruling.verdict, ruling.reason, ruling.idempotent, request.name, summary
        )
    )
    if ruling.verdict == "deny" or not ruling.intent:
        finish(tx, call, "denied" if ruling.intent else "error", ruling.reason)
    elif ruling.verdict == "ask":
        _request_approval(tx, call.request.id, ruling.intent, ruling.patience, ruling.terms)


def start(tx: Transaction, call: Call, ruling: Ruling) -> None:
    """Time has passed since the consent, so the call was judged again. It must still hold."""
    ruling = _doubting(tx, call, ruling)
    shown, intent = call.consent.shown if call.consent else None, ruling.intent
    as_shown = (
        shown
        and intent
        and (shown.title, shown.detail, shown.terms.place)
        == (intent.title, intent.detail, ruling.terms.place)
    )
    if ruling.verdict == "allow" or (ruling.verdict == "ask" and as_shown and ruling.consented):
        tx.add(e.ToolStarted(call.request.id))
    else:
        judged(tx, call, ruling)


def _doubting(tx: Transaction, call: Call, ruling: Ruling) -> Ruling:
    if ruling.verdict != "allow" or fingerprint(call.request) not in tx.state.doubted:
        return ruling
    reason = "the last such call has no known outcome"
    return replace(ruling, verdict="ask", reason=reason, terms=replace(ruling.terms, reason=reason))


def finish(
    tx: Transaction, call: Call, status: Status, text: str, file: Upload | None = None
) -> None:
    digest = ""
    if (excess := len(text) - MAX_RESULT_CHARS) > 0:
        digest, half = tx.attach("", text.encode()).digest, MAX_RESULT_CHARS // 2
        text = f"{text[:half]}\n[{excess:,} characters left out]\n{text[-half:]}"
    direct = bool(tx.state.turn and tx.state.turn.direct)
    sent = tx.attach(file.name, file.data) if file else None
    result = ToolResult(call.request.id, status, text)
    tx.add(e.ToolFinished(result, call.request.name, digest, direct, sent))


# What follows with no outside help


def recover(tx: Transaction) -> None:
    """Account for whatever was in flight when the last process ended."""
    if not (turn := tx.state.turn):
        return
    if turn.request and turn.attempt < MAX_ATTEMPTS:
        _request_model(tx, turn.attempt + 1)
    elif turn.request:
        note = f"I gave up on this: the gateway restarted {turn.attempt} times while working on it."
        tx.add(e.TurnEnded("failed", note))
    for call in turn.calls:
        if call.stage == "started" and call.idempotent and call.starts < MAX_ATTEMPTS:
            tx.add(e.ToolInterrupted(call.request.id))
        elif call.stage == "started":
            finish(tx, call, "unknown", UNKNOWN)


def advance(tx: Transaction, modes: Callable[[str], Mode]) -> None:
    """Add facts until the session is idle, paused or waits for an effect."""
    seq = -1
    while seq != tx.state.seq:
        seq = tx.state.seq
        tx.follow_on()
        if not (turn := tx.state.turn):
            _begin_turn(tx)
        elif not (turn.request or turn.calls or tx.state.blocking):
            _step(tx, turn, modes)


def _begin_turn(tx: Transaction) -> None:
    queue = tx.state.queue
    inputs = _ready(queue[:1] if queue and queue[0].solitary else _sociable(queue))
    if inputs and not tx.state.preferences.paused:
        if tx.state.agent != tx.agent:
            tx.hand_over("successor")
        tx.add(e.TurnStarted(inputs), by=queue[0].sender)


def _step(tx: Transaction, turn: Turn, modes: Callable[[str], Mode]) -> None:
    if turn.direct:
        tx.add(e.TurnEnded("answered"))
        return
    agent = tx.state.agent
    step = modes(agent.mode).next_step(agent, tx.state.context.messages(turn.start))
    if step.action != "ask_model":
        tx.add(e.TurnEnded("answered" if step.action == "finish" else "halted", step.reason))
    elif not tx.state.preferences.paused:
        joining = _joining(tx.state, turn)
        if inputs := _ready(joining):
            tx.add(e.InputsJoined(inputs))
        if inputs or not joining:
            _request_model(tx, 1)


def _joining(state: State, turn: Turn) -> list[Input]:
    sociable = [] if turn.solitary else _sociable(state.queue)
    answers = (one for one in state.queue if one.fact.answers and one.sender == turn.asker)
    return [*sociable, *(one for one in answers if one not in sociable)]


def _sociable(queue: Sequence[Input]) -> list[Input]:
    return list(takewhile(lambda one: not one.solitary, queue))


def _ready(inputs: Sequence[Input]) -> tuple[str, ...]:
    """Their ids once all can run, so that the parts of an album are read together."""
    return () if any(one.fact.needs for one in inputs) else tuple(one.id for one in inputs)


def _request_model(tx: Transaction, attempt: int) -> None:
    tx.add(e.ModelRequested(tx.state.context.length, tx.state.context.digest, attempt))


def _request_approval(
    tx: Transaction, subject: str, intent: Intent, patience: float, terms: e.Terms = e.Terms()
) -> None:
    shown = intent.title, intent.detail, intent.language
    tx.add(
        e.ApprovalRequested(tx.new_id(), subject, *shown, tx.now + patience, intent.choices, terms)
    )


def _call_id(state: State, index: int) -> str:
    """Models repeat ids or omit them. Nine letters and digits suit the strictest API."""
    return f"c{state.seq:05x}{index:03x}"
