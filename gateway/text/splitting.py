"""Cuts a document into parts that each fit one message."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate

from turngate.markdown import Document, Passage, Span

ROOM = 0.85  # of a message; the rest is kept for a mention, a card's outcome and the like
FIRST_GUESS = 4096  # characters

Weigh = Callable[[Passage], float]


def split(document: Document, weigh: Weigh) -> Iterator[Document]:
    part: list[Passage] = []
    load = 0.0
    for passage in document:
        for piece, weight in _pieces(passage, weigh):
            if part and load + weight > ROOM:
                yield tuple(part)
                part, load = [], 0
            part.append(piece)
            load += weight
    if part:
        yield tuple(part)


def _pieces(passage: Passage, weigh: Weigh) -> Iterator[tuple[Passage, float]]:
    """The passage, in as many pieces as it needs. Each keeps its kind, language and styles."""
    text = passage.text
    if len(text) <= FIRST_GUESS and (weight := weigh(passage)) <= ROOM:
        if text.strip():
            yield passage, weight
        return
    cutter, start = _Cutter(passage, weigh), 0
    while start < len(text):
        end = cutter.end_of_piece(start)
        if text[start:end].strip():
            piece = cutter.piece(start, end)
            yield piece, weigh(piece)
        start = end


class _Cutter:
    def __init__(self, passage: Passage, weigh: Weigh) -> None:
        self._passage, self._weigh, self._text = passage, weigh, passage.text
        self._starts = [0, *accumulate(len(span.text) for span in passage.spans)]

    def piece(self, start: int, end: int) -> Passage:
        if end < len(self._text) and self._text[end - 1] == "\n":
            end -= 1  # the break between messages stands for it
        spans: list[Span] = []
        for n in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end)):
            text = self._text[max(start, self._starts[n]) : min(end, self._starts[n + 1])]
            spans.append(replace(self._passage.spans[n], text=text))
        marker = self._passage.marker if start == 0 else ""
        return replace(self._passage, spans=tuple(spans), marker=marker)

    def end_of_piece(self, start: int) -> int:
        def overflows(end: int) -> bool:
            return self._weigh(self.piece(start, end)) > ROOM

        reach = FIRST_GUESS
        while not overflows(limit := min(start + reach, len(self._text))):
            if limit == len(self._text):
                return limit
            reach *= 2
        longest = start + max(1, bisect_left(range(start + 1, limit + 1), True, key=overflows))
        return self._boundary(start, longest)

    def _boundary(self, start: int, end: int) -> int:
        """The best place to cut, at `end` or before: between lines, words or characters."""
        half = (start + end) // 2
        cut = self._text.rfind("\n", half, end) + 1 or self._text.rfind(" ", start, end) + 1
        if cut <= start:
            import regex  # seldom needed, and slow to import

            characters = regex.finditer(r"\X", self._text[start : end + 1])
            cut = start + (max(found.start() for found in characters) or end - start)
        span = bisect_right(self._starts, cut) - 1
        in_link = span < len(self._passage.spans) and self._passage.spans[span].url
        return self._starts[span] if in_link and self._starts[span] > start else cut
