"""What people see of each event, the same on every channel."""

from gateway.approvals import cards
from gateway.text.literals import code_block, ends, line
from gateway.text.parsing import parse
from turngate import events as e
from turngate.channels import Shown
from turngate.markdown import Document
from turngate.messages import File


async def show(event: e.Event[e.Fact]) -> Shown | None:
    match event.fact:
        case e.ModelReplied(message):
            return _shown(await parse(message.text))
        case e.NoticeGiven(text, File() as file):
            return Shown(document := await parse(text), file=file, brief=document)
        case e.InputPrepared(problems=problems):
            return _shown(tuple(line(f"⚠️ {problem}") for problem in problems))
        case e.TurnEnded(note=text) | e.NoticeGiven(text) | e.ApprovalReminded(note=text):
            return _shown(await parse(text))
        case e.ApprovalRequested() as request:
            return cards.card(request, event.principal)
        case e.CardCopied(request):
            return cards.card(request, event.principal, copy=True)
        case e.InputBlocked(approval_id, title):
            return cards.blocked(approval_id, title)
        case e.PairingRequested(code):
            return cards.pairing(code, event.principal)
        case e.ApprovalEndorsed(_, missing):
            return _shown((line(f"{event.principal.name} allows it. {missing} more must."),))
        case (e.ApprovalSettled() as settled) | e.CopySettled(settled):
            outcome = line(cards.outcome(settled, event.principal))
            return Shown((outcome,), settles=settled.approval_id)
        case e.ToolFinished(file=File() as file):
            return Shown((line(f"📎 {file.name}"),), file=file)
        case e.ToolFinished(result, blob=digest, direct=True) if digest:
            whole = File("output.txt", "text/plain", digest)
            return Shown(code_block(result.text), file=whole, brief=code_block(ends(result.text)))
        case e.ToolFinished() as finished:
            return _shown(_result(finished))
    return None


def _shown(document: Document) -> Shown | None:
    return Shown(document) if document else None


def _result(finished: e.ToolFinished) -> Document:
    status, text = finished.result.status, finished.result.text
    if status == "unknown":
        warning = (
            f"⚠️ The gateway restarted while the {finished.tool} tool was running. Its outcome is"
            " unknown, and I did not run it again."
        )
        return (line(warning),)
    if not finished.direct or status in ("expired", "cancelled"):  # which the card already says
        return ()
    return (line(text),) if status == "denied" else code_block(text) or (line("(no output)"),)
