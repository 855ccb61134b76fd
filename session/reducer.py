"""How each event changes the state. It consults nothing else, so a replay always agrees."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from session.prompts import STOPPED, user_message
from session.state import BUDGET, Approval, Call, Consent, Input, State, Turn
from turngate import events as e
from turngate.events import Event
from turngate.messages import AssistantMessage, ToolCall, ToolResult, Usage, UserMessage
from turngate.principals import Principal

MAX_UNDO = 20  # turns
FORKED = "Cancelled: the session was forked before this call had a result."


def reduce(state: State, event: Event[e.Fact]) -> State:
    return replace(_RULES[type(event.fact)](state, event), seq=event.seq)


def fingerprint(call: ToolCall) -> str:
    """The same for two calls that differ only in id, spacing or the order of arguments."""
    try:
        arguments = json.dumps(json.loads(call.arguments), sort_keys=True)
    except (ValueError, RecursionError):
        arguments = call.arguments
    return hashlib.sha256(f"{call.name}\0{arguments}".encode()).hexdigest()


# Sessions


def _started(state: State, event: Event[e.SessionStarted]) -> State:
    fact, parent = event.fact, event.fact.parent
    new = State(
        event.session_id,
        fact.agent,
        first_seq=fact.first_seq,
        preferences=fact.preferences,
        relays=fact.relays,
        line=event.session_id,
    )
    if parent is None or parent.descent == "fresh":
        return new
    if parent.descent == "successor":
        return replace(state, session_id=event.session_id, agent=fact.agent, successor=None)
    results = (
        call.result or ToolResult(call.request.id, "cancelled", FORKED)
        for call in (state.turn.calls if state.turn else ())
    )
    return replace(new.with_context_of(state), context=state.context.plus(*results), turn=None)


def _preferences_changed(state: State, event: Event[e.PreferencesChanged]) -> State:
    return replace(state, preferences=event.fact.preferences)


def _handed_over(state: State, event: Event[e.SessionHandedOver]) -> State:
    return replace(state, successor=event.fact.successor)


# Inputs and turns


def _received(state: State, event: Event[e.InputReceived]) -> State:
    new = Input(event.id, event.principal, event.source, event.fact)
    if event.fact.held:
        return replace(state, held=(*state.held, new))
    return replace(state, queue=(*state.queue, new))


def _prepared(state: State, event: Event[e.InputPrepared]) -> State:
    fact = event.fact
    fetched = {"quoted": fact.quoted, "saved": fact.saved, "problems": fact.problems}
    return _amend(state, fact.input_id, needs=None, speaker=fact.speaker, **fetched)


def _edited(state: State, event: Event[e.InputEdited]) -> State:
    return _amend(state, event.fact.input_id, text=event.fact.text)


def _amend(state: State, input_id: str, **changes: Any) -> State:
    def amended(one: Input) -> Input:
        return replace(one, fact=replace(one.fact, **changes)) if one.id == input_id else one

    return replace(state, queue=(*map(amended, state.queue),), held=(*map(amended, state.held),))


def _turn_started(state: State, event: Event[e.TurnStarted]) -> State:
    state = _take(state, Turn(event.id, (), state.context.length), event.fact.inputs)
    call = _turn(state).inputs[0].fact.call
    return _propose(state, AssistantMessage(calls=(call,)), event.id) if call else state


def _joined(state: State, event: Event[e.InputsJoined]) -> State:
    return _take(state, _turn(state), event.fact.inputs)


def _take(state: State, turn: Turn, ids: tuple[str, ...]) -> State:
    taken = [one for one in state.queue if one.id in ids]
    return replace(
        state,
        turn=replace(turn, inputs=(*turn.inputs, *taken)),
        queue=tuple(one for one in state.queue if one.id not in ids),
        context=state.context.plus(*(user_message(one.fact) for one in taken)),
        uploads=state.uploads + tuple(saved.path for one in taken for saved in one.fact.saved),
    )


def _stop_requested(state: State, _: Event[e.StopRequested]) -> State:
    return replace(state, queue=())


def _turn_ended(state: State, event: Event[e.TurnEnded]) -> State:
    turn, context = _turn(state), state.context
    if event.fact.ending == "stopped" and not turn.direct:
        context = context.plus(STOPPED)
    elif event.fact.ending == "refused":
        # Input that the model's API will not take would spoil every later turn too.
        length = context.length
        for message in reversed(context.messages(turn.start)):
            if not isinstance(message, UserMessage):
                break
            length -= 1
        context = context.first(length)
    return replace(state, turn=None, context=context, past=(*state.past, turn)[-MAX_UNDO:])


def _undone(state: State, _: Event[e.TurnUndone]) -> State:
    return replace(state, context=state.context.first(state.past[-1].start), past=state.past[:-1])


# The model


def _requested(state: State, event: Event[e.ModelRequested]) -> State:
    return replace(state, turn=replace(_turn(state), request=event.id, attempt=event.fact.attempt))


def _replied(state: State, event: Event[e.ModelReplied]) -> State:
    def plus(spent: Mapping[str, Usage]) -> Mapping[str, Usage]:
        return {**spent, event.fact.model: spent.get(event.fact.model, Usage()) + event.fact.usage}

    turn = _turn(state)
    state = replace(state, spent=plus(state.spent), turn=replace(turn, spent=plus(turn.spent)))
    return _propose(state, event.fact.message, event.id)


def _propose(state: State, message: AssistantMessage, cause: str) -> State:
    calls = tuple(Call(request, cause) for request in message.calls)
    turn = replace(_turn(state), request=None, calls=calls)
    return replace(state, turn=turn, context=state.context.plus(message))


# Consent


def _judged(state: State, event: Event[e.CallJudged]) -> State:
    fact = event.fact
    stage = "consented" if fact.verdict == "allow" else "asking"
    return _move(state, fact.call_id, event.id, stage=stage, idempotent=fact.idempotent)


def _approval_requested(state: State, event: Event[e.ApprovalRequested]) -> State:
    if event.fact.subject.startswith(BUDGET):  # in place of the reply
        state = replace(state, turn=replace(_turn(state), request=None))
    approval = Approval(event.id, event.fact, event.principal, event.ts)
    return replace(state, approvals=(*state.approvals, approval))


def _routed(state: State, event: Event[e.ApprovalRouted]) -> State:
    old = _approval(state, event.fact.approval_id)
    card = e.CardCopied(old.request)
    state = _relay(state, event.id, event.fact.accounts, old.asker, card=card)
    copies = tuple(dict.fromkeys((*old.copies, *event.fact.accounts)))
    return _revise(state, old, copies=copies, routed={*copies} >= {*old.request.terms.notify})


def _reminded(state: State, event: Event[e.ApprovalReminded]) -> State:
    old = _approval(state, event.fact.approval_id)
    state = _relay(state, event.id, old.copies, old.asker, notice=e.NoticeGiven(event.fact.note))
    return _revise(state, old, reminded=True)


def _endorsed(state: State, event: Event[e.ApprovalEndorsed]) -> State:
    old = _approval(state, event.fact.approval_id)
    return _revise(state, old, endorsers=(*old.endorsers, event.principal))


def _approval_settled(state: State, event: Event[e.ApprovalSettled]) -> State:
    old = _approval(state, event.fact.approval_id)
    subject, allowed = old.request.subject, event.fact.decision == "allowed"
    state = replace(
        _relay(state, event.id, old.copies, event.principal, outcome=e.CopySettled(event.fact)),
        approvals=tuple(one for one in state.approvals if one is not old),
        held=tuple(one for one in state.held if one.id != subject),
        queue=(*state.queue, *(one for one in state.held if allowed and one.id == subject)),
    )
    if allowed and state.call(subject):
        consent = Consent((*old.endorsers, event.principal), old.request)
        return _move(state, subject, event.id, stage="consented", consent=consent)
    return state


def _grants_changed(state: State, event: Event[e.GrantsChanged]) -> State:
    if event.fact.standing:
        return state
    kept = (grant for grant in state.grants if grant not in event.fact.revoked)
    return replace(state, grants=tuple(dict.fromkeys((*kept, *event.fact.given))))


def _budget_extended(state: State, event: Event[e.BudgetExtended]) -> State:
    turn = _turn(state)
    if event.fact.scope == "turn":
        return replace(state, turn=replace(turn, extended=turn.extended + 1))
    return replace(state, extended=state.extended + (event.fact.scope == "session"))


def _relayed(state: State, event: Event[e.Relayed]) -> State:
    return replace(
        state, relays=tuple(one for one in state.relays if one.id != event.fact.relay_id)
    )


def _relay(
    state: State, cause: str, accounts: tuple[str, ...], by: Principal, **what: Any
) -> State:
    new = (e.Relay(f"{cause}/{account}", account, by, **what) for account in accounts)
    return replace(state, relays=(*state.relays, *new))


def _revise(state: State, old: Approval, **changes: Any) -> State:
    approvals = (replace(one, **changes) if one is old else one for one in state.approvals)
    return replace(state, approvals=tuple(approvals))


def _approval(state: State, approval_id: str) -> Approval:
    approval = state.approval(approval_id)
    assert approval, "this event belongs to an open approval"
    return approval


# Tools


def _tool_started(state: State, event: Event[e.ToolStarted]) -> State:
    call = _call(state, event.fact.call_id)
    if state.doubted:
        state = replace(state, doubted=state.doubted - {fingerprint(call.request)})
    return _move(state, call.request.id, event.id, stage="started", starts=call.starts + 1)


def _tool_interrupted(state: State, event: Event[e.ToolInterrupted]) -> State:
    return _move(state, event.fact.call_id, event.id, stage="consented")


def _tool_finished(state: State, event: Event[e.ToolFinished]) -> State:
    result = event.fact.result
    if result.status == "unknown":
        doubt = fingerprint(_call(state, result.call_id).request)
        state = replace(state, doubted=state.doubted | {doubt})
    state = _move(state, result.call_id, event.id, stage="finished", result=result)
    turn = _turn(state)
    if turn.open_calls:
        return state
    # Results enter the context together and in order, straight after their calls.
    context = state.context.plus(*(call.result for call in turn.calls if call.result))
    return replace(state, turn=replace(turn, calls=()), context=context)


def _move(state: State, call_id: str, cause: str, **changes: Any) -> State:
    turn = _turn(state)
    calls = tuple(
        replace(call, cause=cause, **changes) if call.request.id == call_id else call
        for call in turn.calls
    )
    return replace(state, turn=replace(turn, calls=calls))


def _turn(state: State) -> Turn:
    assert state.turn, "this event belongs in a turn"
    return state.turn


def _call(state: State, call_id: str) -> Call:
    call = state.call(call_id)
    assert call, "this event belongs to an open call"
    return call


def _for_people_only(state: State, _: Event[e.Fact]) -> State:
    return state


_RULES: dict[type[e.Fact], Callable[[State, Any], State]] = {
    e.SessionStarted: _started,
    e.SessionHandedOver: _handed_over,
    e.PreferencesChanged: _preferences_changed,
    e.InputPrepared: _prepared,
    e.InputEdited: _edited,
    e.InputReceived: _received,
    e.CommandReceived: _for_people_only,
    e.InputBlocked: _for_people_only,
    e.TurnStarted: _turn_started,
    e.InputsJoined: _joined,
    e.ModelRequested: _requested,
    e.ModelReplied: _replied,
    e.CallJudged: _judged,
    e.ApprovalRequested: _approval_requested,
    e.ApprovalRouted: _routed,
    e.ApprovalReminded: _reminded,
    e.ApprovalEndorsed: _endorsed,
    e.GrantsChanged: _grants_changed,
    e.BudgetExtended: _budget_extended,
    e.ApprovalSettled: _approval_settled,
    e.ToolStarted: _tool_started,
    e.ToolInterrupted: _tool_interrupted,
    e.ToolFinished: _tool_finished,
    e.StopRequested: _stop_requested,
    e.TurnEnded: _turn_ended,
    e.TurnUndone: _undone,
    e.NoticeGiven: _for_people_only,
    e.CardCopied: _for_people_only,
    e.CopySettled: _for_people_only,
    e.PairingRequested: _for_people_only,
    e.Relayed: _relayed,
}
