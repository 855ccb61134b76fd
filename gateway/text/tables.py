"""Tables for a phone: aligned if narrow, else one labelled paragraph for each row."""

import unicodedata
from collections.abc import Sequence

from gateway.text.literals import code_block
from turngate.markdown import Document, Passage, Span

MAX_WIDTH = 44  # characters of monospace that a phone shows without wrapping
RULE = "  "

Row = Sequence[tuple[Span, ...]]


def lay_out(rows: Sequence[Row]) -> Document:
    texts = [["".join(span.text for span in cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    has_links = any(span.url for row in rows for cell in row for span in cell)
    if len(rows) > 1 and (has_links or sum(widths) + len(RULE) * (len(widths) - 1) > MAX_WIDTH):
        return tuple(_labelled(texts[0], row) for row in rows[1:])
    texts.insert(1, ["-" * width for width in widths])
    lines = (
        RULE.join(
            text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=True)
        )
        for row in texts
    )
    return code_block("\n".join(line.rstrip() for line in lines))


def _labelled(labels: Sequence[str], row: Row) -> Passage:
    spans: list[Span] = []
    for label, cell in zip(labels, row, strict=True):
        spans += [Span(f"{label}:", bold=True), Span(" ")] if label else []
        spans += [*cell, Span("\n")]
    return Passage(tuple(spans[:-1]))


def _width(text: str) -> int:
    cells = (
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
    return sum(cells)
