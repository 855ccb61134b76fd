"""The file that comes with a message, and the shorter message that it allows."""

from dataclasses import dataclass

from gateway.text.literals import code_block, ends, line, reveal
from gateway.text.parsing import parse
from turngate import events as e
from turngate.channels import Shown
from turngate.chat import Upload
from turngate.markdown import Document
from turngate.stores import Blobs

LONG_ANSWER, ANSWER_BEGINNING = 16_000, 3000  # characters
LONG_OUTPUT = 3500
LONG_CARD = 8000


@dataclass(frozen=True, slots=True)
class Enclosure:
    file: Upload
    brief: Document


async def enclosure(event: e.Event[e.Fact], shown: Shown, blobs: Blobs) -> Enclosure | None:
    if shown.file:
        data = await blobs.blob(shown.file.digest) or b""
        return Enclosure(Upload(shown.file.name, data), shown.brief)
    match event.fact:
        case e.ModelReplied(message) if sum(len(one.text) for one in shown.document) > LONG_ANSWER:
            beginning = message.text[:ANSWER_BEGINNING]
            brief = await parse(beginning.rpartition("\n")[0] or beginning)
            return _of_text("answer.md", message.text, brief)
        case e.ToolFinished(result) if len(result.text) > LONG_OUTPUT:
            return _of_text("output.txt", result.text, code_block(ends(result.text)))
        case (e.ApprovalRequested() as ask) | e.CardCopied(ask) if len(ask.detail) > LONG_CARD:
            (title, *_, terms), whole = shown.document, reveal(ask.detail)
            return _of_text(
                "request.txt", whole, (title, *code_block(ends(whole), ask.language), terms)
            )
    return None


def _of_text(name: str, text: str, part: Document) -> Enclosure:
    note = line(f"This is only a part. All {len(text):,} characters are in {name}.", italic=True)
    return Enclosure(Upload(name, text.encode()), (*part, note))
