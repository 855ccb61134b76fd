"""Plain text with entities. With no markup on the wire, nothing can fail to parse or break out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from channels.telegram.api import Json
from turngate.chat import Button, Outgoing, utf16_length
from turngate.markdown import Passage, Span

MAX_UNITS = 4096
MAX_ENTITIES = 100  # Telegram drops the rest
MAX_ROW_BUTTONS = 8
ROW_CHARS = 32  # about what a phone shows across a row, whose buttons are equally wide
USERNAME = re.compile(r"((?<![\w/.])@\w{3,})")  # pings unless it is code


@dataclass(slots=True)
class _Text:
    pieces: list[str] = field(default_factory=list)
    entities: list[Json] = field(default_factory=list)
    units: int = 0

    def write(self, text: str, *entities: Json) -> None:
        start = self.units
        self.pieces.append(text)
        self.units += utf16_length(text)
        for entity in entities:
            self.mark(start, entity)

    def mark(self, start: int, entity: Json) -> None:
        if self.units > start:
            self.entities.append({**entity, "offset": start, "length": self.units - start})

    def passage(self, passage: Passage) -> None:
        if self.units:
            self.write(passage.gap)
        start = self.units
        if passage.kind == "code":
            self.write(f"{passage.marker}\n" if passage.marker else "")
            language = {"language": passage.language} if passage.language else {}
            self.write(passage.text, {"type": "pre", **language})
        else:
            if passage.depth:
                self.write(f"{'    ' * (passage.depth - 1)}{passage.marker or '  '} ")
            for span in passage.spans:
                self.span(span, bold=span.bold or passage.kind == "heading")
        if passage.quoted:
            self.mark(start, {"type": "blockquote"})

    def span(self, span: Span, bold: bool) -> None:
        chosen = {"bold": bold, "italic": span.italic, "strikethrough": span.strike}
        styles: list[Json] = [{"type": style} for style, on in chosen.items() if on]
        if span.url:
            styles.append({"type": "text_link", "url": span.url})
        elif span.code:  # which can be combined with no other style
            self.write(span.text, {"type": "code"})
            return
        for n, piece in enumerate(USERNAME.split(span.text)):
            self.write(piece, *([{"type": "code"}] if n % 2 else styles))
        if span.url and USERNAME.fullmatch(span.text):
            self.write(" ↗", *styles)


def weigh(passage: Passage) -> float:
    text = _Text(units=1)
    text.passage(passage)
    return max(text.units / MAX_UNITS, len(text.entities) / MAX_ENTITIES)


def render(message: Outgoing) -> Json:
    """The arguments that sending and editing share."""
    arguments = words(message) | {"link_preview_options": {"is_disabled": True}}
    if message.buttons:
        arguments["reply_markup"] = {"inline_keyboard": _rows(message.buttons)}
    return arguments


def words(message: Outgoing) -> Json:
    """The text and its entities, which is all that a draft takes."""
    text = _Text()
    for who in message.mentions:
        text.write(", " if text.units else "")
        text.write(who.name, {"type": "text_link", "url": f"tg://user?id={who.id}"})
    for passage in message.document:
        text.passage(passage)
    arguments: Json = {"text": "".join(text.pieces)}
    if text.entities:
        arguments["entities"] = sorted(text.entities, key=lambda e: (e["offset"], -e["length"]))
    return arguments


def _rows(buttons: Sequence[Button]) -> list[list[Json]]:
    """Telegram cuts a label short rather than wrap a row."""
    rows: list[list[Json]] = []
    for button in buttons:
        key = {"text": button.label, "callback_data": button.id}
        if rows and _fits([*rows[-1], key]):
            rows[-1].append(key)
        else:
            rows.append([key])
    return rows


def _fits(row: list[Json]) -> bool:
    widest = max(len(key["text"]) for key in row)
    return len(row) <= MAX_ROW_BUTTONS and len(row) * widest <= ROW_CHARS
