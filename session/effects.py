"""The outside work that a state calls for.

Effects are derived from stored events, so each is stored before it starts. One that the state no
longer calls for is cancelled, and its outcome is discarded.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from session.state import State

Work = Literal["prepare", "ask_model", "judge", "start_tool", "run_tool"]  # people wait for these
Errand = Literal["expire", "route", "remind", "relay"]


class Effect(NamedTuple):
    kind: Work | Errand
    subject: str  # the id of the input, turn, call, approval or relay
    cause: str  # the event that calls for it


def effects(state: State) -> Iterator[Effect]:
    for approval in state.approvals:
        approval_id, terms = approval.request.approval_id, approval.request.terms
        yield Effect("expire", approval_id, approval.cause)
        if terms.notify and not approval.routed:
            yield Effect("route", approval_id, approval.cause)
        if terms.remind and not approval.reminded:
            yield Effect("remind", approval_id, approval.cause)
    # Each account's first, so that a card always arrives before its outcome.
    for relay in {one.account: one for one in reversed(state.relays)}.values():
        yield Effect("relay", relay.id, relay.id.partition("/")[0])
    for one in (*state.queue, *state.held):
        if one.fact.needs:
            yield Effect("prepare", one.id, one.id)
    if not (turn := state.turn):
        return
    if turn.request:
        yield Effect("ask_model", turn.id, turn.request)
    # Calls that change things run one at a time, so that two edits cannot undo each other.
    changing = any(call.stage == "started" and not call.idempotent for call in turn.calls)
    judging = False  # one at a time too, so that cards appear in the order of the calls
    for call in turn.calls:
        if call.stage == "proposed" and not judging:
            judging = True
            yield Effect("judge", call.request.id, call.cause)
        elif call.stage == "started":
            yield Effect("run_tool", call.request.id, call.cause)
        elif call.stage != "consented" or state.preferences.paused:
            continue
        elif call.idempotent or not changing:
            changing |= not call.idempotent
            yield Effect("start_tool", call.request.id, call.cause)
