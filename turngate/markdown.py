"""Parsed Markdown, flattened to what chat platforms can show. All text in it is literal."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    url: str = ""  # http, https or mailto


@dataclass(frozen=True, slots=True)
class Passage:
    """A paragraph, heading or code block. A list item is a paragraph with a marker."""

    spans: tuple[Span, ...]
    kind: Literal["paragraph", "heading", "code"] = "paragraph"
    language: str = ""
    quoted: bool = False
    depth: int = 0  # lists around it
    marker: str = ""  # "•" or "3." on the first passage of a list item
    tight: bool = False  # no blank line before it

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def gap(self) -> str:
        return "\n" if self.tight else "\n\n"


Document = tuple[Passage, ...]
