"""Rich text blocks. Their text is never parsed, so nothing in it can ping or pass for markup."""

import re
from html import escape
from typing import Any

from channels.slack.api import Json
from turngate.chat import Button, Outgoing, utf16_length
from turngate.markdown import Passage, Span

MAX_UNITS = 9000  # Slack states no limit for rich text, but refuses blocks from about 13,000
ELEMENT_UNITS = 30  # reckoned for the structure around each run of text
SUMMARY_CHARS = 200
MAX_LABEL = 75  # Block Kit's limits
MAX_URL = 3000
MAX_INDENT = 8

# Each place where a mention, entity, link, image or address could begin. None looks further ahead
# than one character, so more text never changes what came before it.
LIVE_MARKUP = re.compile(
    r"""
      (?<=<)    (?=\S)          # <!here>, <@U1>, <https://...>
    | (?<=&)    (?=[\w\#])      # an entity, which could spell any of these
    | (?<=\])   (?=[(:])        # [a](b), ![a](b), [a]: b
    | (?<=:)    (?=[/\\])       # https://
    | (?<=[.@]) (?=[^\W\d]|\\)  # example.com, @here
    """,
    re.VERBOSE,
)


def weigh(passage: Passage) -> float:
    runs = (utf16_length(span.text) + len(span.url) + ELEMENT_UNITS for span in passage.spans)
    return (sum(runs) + ELEMENT_UNITS) / MAX_UNITS


def render(message: Outgoing) -> Json:
    """The arguments that posting and updating share."""
    elements: list[Json] = []
    if message.mentions:
        users = ({"type": "user", "user_id": person.id} for person in message.mentions)
        elements.append(_section([run for user in users for run in (_text(" "), user)][1:]))
    for passage in message.document:
        if passage.text:
            _add(elements, passage)
    blocks = [{"type": "rich_text", "elements": elements or [_section([_text("…")])]}]
    if message.buttons:
        blocks.append({"type": "actions", "elements": [*map(_button, message.buttons)]})
    summary = " ".join(passage.text for passage in message.document[:3])[:SUMMARY_CHARS]
    return {"blocks": blocks, "text": literal(summary) or "…"}  # the text of a notification


def literal(text: str) -> str:
    return escape(text, quote=False)


def inert(markdown: str) -> str:
    """For text that Slack will parse. It looks the same, but pings nobody and links nowhere."""
    return LIVE_MARKUP.sub("\N{ZERO WIDTH SPACE}", markdown)


def clip(text: str, units: int) -> str:
    """At most so many UTF-16 units, and no half of a character."""
    return text.encode("utf-16-le", "replace")[: units * 2].decode("utf-16-le", "ignore")


def _add(elements: list[Json], passage: Passage) -> None:
    previous = elements[-1] if elements else {}
    if passage.kind == "code":
        if passage.marker:
            elements.append(_section([_text(passage.marker)]))
        language = {"language": passage.language} if passage.language else {}
        elements.append(_element("preformatted", [_text(passage.text)], **language))
        return
    heading = passage.kind == "heading"
    runs = [_run(span, span.bold or heading) for span in passage.spans if span.text]
    if passage.marker:
        number = passage.marker.removesuffix(".")
        style = {"style": "ordered", "offset": max(int(number) - 1, 0)} if number.isdigit() else {}
        indent = min(max(passage.depth - 1, 0), MAX_INDENT)
        shape = {"style": "bullet", "indent": indent, "border": int(passage.quoted)}
        elements.append(_element("list", [_section(runs)], **shape | style))
    elif passage.quoted:
        elements.append(_element("quote", runs))
    elif previous.get("type") == "rich_text_section":
        previous["elements"] += [_text(passage.gap), *runs]
    else:
        elements.append(_section(runs))


def _run(span: Span, bold: bool) -> Json:
    linked = 0 < utf16_length(span.url) <= MAX_URL
    run = {"type": "link", "url": span.url, "text": span.text} if linked else _text(span.text)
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
    label = {"type": "plain_text", "text": clip(button.label, MAX_LABEL)}
    return {"type": "button", "text": label, "action_id": button.id, "value": button.id, **style}
