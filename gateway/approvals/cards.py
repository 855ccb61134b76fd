"""What a card says, and its buttons. A button's id is "action:subject", perhaps with ":detail"."""

from gateway.text.literals import code_block, line, reveal
from session.state import BUDGET
from session.steps import short_code
from turngate.channels import Shown
from turngate.chat import Button
from turngate.events import ApprovalRequested, ApprovalSettled, Grant
from turngate.markdown import Passage, Span
from turngate.principals import Principal

GRANTED = {"": "", "session": " for this session", "always": " for good"}


def card(request: ApprovalRequested, asker: Principal, *, copy: bool = False) -> Shown:
    key, terms = request.approval_id, request.terms
    if request.choices:
        asked = (line(f"❓ {request.title}"), line("Choose, or write your answer.", italic=True))
        buttons = tuple(Button(c, f"choose:{key}:{n}") for n, c in enumerate(request.choices))
        return Shown(asked, buttons, opens=key)
    yes, no = ("Extend", "Stop here") if request.subject.startswith(BUDGET) else ("Allow", "Deny")
    buttons = (Button(yes, f"allow:{key}", "primary"), Button(no, f"deny:{key}", "danger"))
    if terms.grants:
        buttons += (
            Button("Allow for session", f"session:{key}"),
            Button("Always", f"always:{key}"),
        )
    deciders = ", ".join(("owners",) if terms.owners_only else terms.approvers)
    facts = {
        "For": f"{asker.name}, on {asker.issuer}" if copy else asker.name,
        "In": terms.place,
        "Asks because": terms.reason,
        "Needs": f"{terms.count} of {deciders or 'the members'}" if terms.count > 1 else deciders,
        "Session or Always would cover": "; ".join(
            _scope(grant, request) for grant in terms.grants
        ),
    }
    lines = [_labelled(label, text) for label, text in facts.items() if text]
    spans = tuple(span for one in lines for span in (Span("\n"), *one))[1:]
    what = code_block(reveal(request.detail), request.language)
    return Shown(
        (line(reveal(request.title), bold=True), *what, Passage(spans)), buttons, opens=key
    )


def _scope(grant: Grant, request: ApprovalRequested) -> str:
    is_just_this = (grant.kind, grant.pattern) == ("exact", request.detail)
    return "exactly this" if is_just_this else grant.description


def _labelled(label: str, text: str) -> tuple[Span, Span]:
    return Span(f"{label}:", italic=True), Span(f" {' '.join(reveal(text).splitlines())}")


def typed_hint(approval_id: str) -> Passage:
    code = short_code(approval_id)
    return line(f"Or write “approve {code}”, or “deny {code}” and why.", italic=True)


def blocked(approval_id: str, title: str) -> Shown:
    told = line(f"I will read that once this is decided: {reveal(title)}")
    instead = Button("Deny and do this instead", f"instead:{approval_id}")
    return Shown((told,), (instead,), opens=approval_id)


def pairing(code: str, stranger: Principal) -> Shown:
    asked = line(f"{stranger.name} ({stranger.account}) would like to use this bot.", bold=True)
    advice = line(
        f"Anyone can choose a name. Check that the person you expect has the code {code}."
    )
    buttons = (
        Button("Admit", f"pair:{code}:member", "primary"),
        Button("Admit as guest", f"pair:{code}:guest"),
        Button("Refuse", f"pair:{code}:stranger", "danger"),
    )
    return Shown((asked, advice), buttons, opens=code)


def stop_button(session_id: str, turn_id: str) -> Button:
    return Button("Stop", f"stop:{session_id}:{turn_id}")


def outcome(settled: ApprovalSettled, decider: Principal) -> str:
    name, answer = decider.name, settled.answer
    return {
        "answered": f"💬 {name} chose: {answer}" if answer else f"💬 {name} answered",
        "allowed": f"✅ Allowed{GRANTED[settled.granted]} by {name}",
        "denied": f"🚫 Denied by {name}",
        "expired": "⌛ Expired with no decision",
        "cancelled": f"⏹ Stopped by {name}",
    }[settled.decision]
