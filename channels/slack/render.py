"""Rich text blocks. Their text is never parsed, so nothing in it can ping or pass for markup."""

from html import escape
from typing import Any

from turngate.chat import Button, Outgoing, utf16_length
from turngate.markdown import Passage, Span

MAX_UNITS = 9000  # Slack states no limit for rich text, but refuses blocks from about 13,000
ELEMENT_UNITS = 30  # reckoned for the structure around each run of text
SUMMARY_CHARS = 200

Json = dict[str, Any]


def weigh(passage: Passage) -> float:
    runs = (utf16_length(span.text) + len(span.url) + ELEMENT_UNITS for span in passage.spans)
    return (sum(runs) + ELEMENT_UNITS) / MAX_UNITS


def render(message: Outgoing) -> Json:
    """The arguments that posting and updating share."""
    elements: list[Json] = []
    if message.mention:
        elements.append(_section([{"type": "user", "user_id": message.mention.id}]))
    for passage in message.document:
        _add(elements, passage)
    blocks = [{"type": "rich_text", "elements": elements}]
    if message.buttons:
        blocks.append({"type": "actions", "elements": [*map(_button, message.buttons)]})
    summary = " ".join(passage.text for passage in message.document[:3])[:SUMMARY_CHARS]
    return {"blocks": blocks, "text": literal(summary)}  # the text of a notification


def literal(text: str) -> str:
    return escape(text, quote=False)


def _add(elements: list[Json], passage: Passage) -> None:
    previous = elements[-1] if elements else {}
    if passage.kind == "code":
        if passage.marker:
            elements.append(_section([_text(passage.marker)]))
        language = {"language": passage.language} if passage.language else {}
        elements.append(_element("preformatted", [_text(passage.text)], **language))
        return
    runs = [_run(span, span.bold or passage.kind == "heading") for span in passage.spans]
    if passage.marker:
        number = passage.marker.removesuffix(".")
        style = {"style": "ordered", "offset": max(int(number) - 1, 0)} if number.isdigit() else {}
        shape = {"style": "bullet", "indent": passage.depth - 1, "border": int(passage.quoted)}
        elements.append(_element("list", [_section(runs)], **shape | style))
    elif passage.quoted:
        elements.append(_element("quote", runs))
    elif previous.get("type") == "rich_text_section":
        previous["elements"] += [_text(passage.gap), *runs]
    else:
        elements.append(_section(runs))


def _run(span: Span, bold: bool) -> Json:
    run = {"type": "link", "url": span.url, "text": span.text} if span.url else _text(span.text)
    chosen = {"bold": bold, "italic": span.italic, "strike": span.strike, "code": span.code}
    style = {name: True for name, on in chosen.items() if on}
    return {**run, "style": style} if style else run


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _section(runs: list[Json]) -> Json:
    return _element("section", runs)


def _element(kind: str, children: list[Json], **fields: Any) -> Json:
    return {"type": f"rich_text_{kind}", "elements": children, **fields}


def _button(button: Button) -> Json:
    style = {} if button.style == "plain" else {"style": button.style}
    label = {"type": "plain_text", "text": button.label}
    return {"type": "button", "text": label, "action_id": button.id, "value": button.id, **style}
