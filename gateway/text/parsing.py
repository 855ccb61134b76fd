"""Markdown is parsed once, here. Platforms render the result and never see markup."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, takewhile
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from gateway.text import tables
from gateway.text.literals import code_block, line
from turngate.markdown import Document, Passage, Span

INLINE_CHARS = 3000  # longer text is parsed in a thread
MAX_NESTING = 40
MAX_INDENT = 6  # lists
LINKABLE = re.compile(r"(https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S{0,800})?|mailto:\S{1,200})")
LINE_END, BAR = re.compile(r"\r\n?|\n"), re.compile(r"(?<!\\)\|")
LANGUAGE = re.compile(r"[\w+#.-]{1,20}(?!\S)", re.ASCII)


_parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_NESTING})
_parser.enable(["table", "strikethrough"])
_parser.disable("reference")  # it would swallow a list of sources, or "[ERROR]: timeout"


async def parse(markdown: str) -> Document:
    if len(markdown) > INLINE_CHARS:
        return await asyncio.to_thread(parse_now, markdown)
    return parse_now(markdown)


def parse_now(markdown: str) -> Document:
    if not markdown.strip():
        return ()
    tokens = _parser.parse(markdown)
    too_deep = any(token.level >= MAX_NESTING - 1 for token in tokens)  # the parser drops the rest
    document = () if too_deep else tuple(_passages(iter(tokens), markdown))
    return document if any(one.text.strip() for one in document) else (line(markdown.strip()),)


@dataclass(slots=True)
class _Position:
    """Where in the lists and quotes the next passage stands."""

    numbers: list[int | None]  # the next one of each open list; None for bullets
    quotes: int = 0
    marker: str = ""
    in_list: bool = False  # whether the passage before was, too

    def place(self, passage: Passage) -> Passage:
        depth, marker, tight = min(len(self.numbers), MAX_INDENT), self.marker, self.in_list
        self.marker, self.in_list = "", depth > 0
        if not (depth or self.quotes):
            return passage
        return replace(passage, quoted=self.quotes > 0, depth=depth, marker=marker, tight=tight)


def _passages(tokens: Iterator[Token], markdown: str) -> Iterator[Passage]:
    source = cache(lambda: LINE_END.split(markdown))
    at = _Position([])
    kind: Literal["paragraph", "heading"] = "paragraph"
    for token in tokens:
        found: Sequence[Passage] = ()
        match token.type:
            case "paragraph_open" | "heading_open":
                kind = "heading" if token.type == "heading_open" else "paragraph"
            case "inline":
                found = [Passage(spans, kind)] if (spans := _spans(token)) else []
            case "fence" | "code_block":
                language = LANGUAGE.match(token.info.strip())
                found = code_block(token.content, language[0] if language else "")
            case "hr":
                found = [line("———")]
            case "table_open":
                rows = _rows(takewhile(lambda t: t.type != "table_close", tokens))
                written = source()[slice(*token.map or ())]
                # The parser drops a row's extra cells, as when code holds a bar.
                whole = all(len(BAR.findall(row.strip("|> \t"))) < len(rows[0]) for row in written)
                found = tables.lay_out(rows) if whole else code_block("\n".join(written))
            case "blockquote_open" | "blockquote_close":
                at.quotes += token.nesting
            case "bullet_list_open" | "ordered_list_open":
                if marker := at.marker:  # of an item that holds nothing but this list
                    at.marker = ""
                    yield at.place(line(marker))
                ordered = token.type == "ordered_list_open"
                at.numbers.append(int(token.attrs.get("start", 1)) if ordered else None)
            case "bullet_list_close" | "ordered_list_close":
                at.numbers.pop()
                at.in_list &= bool(at.numbers)
            case "list_item_open":
                number = at.numbers[-1]
                at.marker = "•" if number is None else f"{number}."
                at.numbers[-1] = None if number is None else number + 1
            case "list_item_close" if at.marker:  # an empty item, such as the answer "42."
                found, at.marker = [line(at.marker)], ""
        yield from map(at.place, found)


def _rows(tokens: Iterator[Token]) -> list[list[tuple[Span, ...]]]:
    rows: list[list[tuple[Span, ...]]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_spans(token))
    return rows


def _spans(inline: Token) -> tuple[Span, ...]:
    """Neighbours of one style are joined, since platforms limit the number of styled runs."""
    runs = groupby(_leaves(inline.children or []), lambda leaf: leaf[1])
    spans = (Span("".join(text for text, _ in run), *style) for style, run in runs)
    return tuple(span for span in spans if span.text)


def _leaves(tokens: Sequence[Token]) -> Iterator[tuple[str, tuple[bool, bool, bool, bool, str]]]:
    opened = {"strong": 0, "em": 0, "s": 0}
    target = ""

    def style(code: bool = False, url: str = "") -> tuple[bool, bool, bool, bool, str]:
        url = url if LINKABLE.fullmatch(url) else ""
        return opened["strong"] > 0, opened["em"] > 0, opened["s"] > 0, code, url

    for token in tokens:
        match token.type:
            case "text" | "code_inline":
                yield token.content, style(token.type == "code_inline", target)
            case "softbreak" | "hardbreak":
                yield "\n", style()
            case "link_open":
                target = str(token.attrs["href"])
            case "link_close":
                if token.markup != "autolink" and target and not LINKABLE.fullmatch(target):
                    yield f" ({_parser.normalizeLinkText(target)})", style()  # a path, say
                target = ""
            case "image":
                source = str(token.attrs["src"])
                label = token.content or "image"
                yield (
                    label if LINKABLE.fullmatch(source) else f"{label} ({source})",
                    style(url=source),
                )
            case _ if token.tag in opened:
                opened[token.tag] += token.nesting
