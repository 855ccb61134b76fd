"""What the trail says of an event.

Fields are chosen one by one, so that nothing added to an event later can leak the conversation.
An approval's title and detail are never among them: they may be a held message or a question, and
a call is already described where it was judged.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from turngate import events as e
from turngate.audit import Entry
from turngate.principals import Principal

MAX_FIELD_CHARS = 1000
MAX_NAME_CHARS = 80
ASKING_TOOL = "ask_user"  # its summary is a question, even where the call is denied

Mask = Callable[[str], str]


def of_events(events: Sequence[e.Event[e.Fact]], mask: Mask) -> Iterator[Entry]:
    """`events` are those of one commit, in which a question follows the judging of its call."""
    facts = (event.fact for event in events)
    questions = {f.subject for f in facts if isinstance(f, e.ApprovalRequested) and f.choices}
    for event in events:
        for details in _details(event.fact, questions):
            place = {"session": event.session_id, "turn": event.turn_id or "", "event": event.id}
            yield entry(event.ts, event.type, event.principal, {**place, **details}, mask)


def entry(ts: float, kind: str, principal: Principal, details: Entry, mask: Mask) -> Entry:
    """Masked before it is cut, since half a secret would not be recognised."""
    fields = {
        "time": datetime.fromtimestamp(ts, UTC).isoformat(timespec="milliseconds"),
        "kind": kind,
        "who": principal.account,
        "name": cut(mask(principal.name), MAX_NAME_CHARS),
        **details,
    }
    return {
        key: cut(mask(value), MAX_FIELD_CHARS) if isinstance(value, str) else value
        for key, value in fields.items()
        if value != ""
    }


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _details(fact: e.Fact, questions: set[str]) -> Iterator[Entry]:
    match fact:
        case e.CallJudged():
            asks = fact.tool == ASKING_TOOL or fact.call_id in questions
            yield {
                "call": fact.call_id,
                "tool": fact.tool,
                "outcome": fact.verdict,
                "summary": "" if asks else fact.summary,
                "reason": fact.reason,
            }
        case e.ApprovalRequested(terms=terms):
            yield {
                "approval": fact.approval_id,
                "subject": fact.subject,
                "approvers": "owners" if terms.owners_only else ", ".join(terms.approvers),
                "needed": terms.count,
            }
        case e.ApprovalEndorsed():
            yield {"approval": fact.approval_id, "needed": fact.missing}
        case e.ApprovalSettled():
            yield {"approval": fact.approval_id, "outcome": fact.decision, "scope": fact.granted}
        case e.GrantsChanged():
            scope = "always" if fact.standing else "session"
            yield from (_grant(grant, "given", scope) for grant in fact.given)
            yield from (_grant(grant, "revoked", scope) for grant in fact.revoked)
        case e.BudgetExtended():
            yield {"scope": fact.scope}
        case e.ToolStarted():
            yield {"call": fact.call_id}
        case e.ToolFinished(result=result):
            yield {"call": result.call_id, "tool": fact.tool, "outcome": result.status}


def _grant(grant: e.Grant, outcome: str, scope: str) -> Entry:
    return {
        "tool": grant.tool,
        "outcome": outcome,
        "scope": scope,
        "summary": grant.description,
        "pattern": grant.pattern,
        "workspace": grant.workspace,
    }
