"""Known secrets, masked by value wherever text leaves the place that needs them."""

from collections.abc import Iterator

from config.disguises import disguises
from turngate.tools import MASK

MIN_LENGTH = 12  # shorter values, such as "dummy", turn up in ordinary text
HEAD = 4  # enough of a secret's start that a search for it rarely finds anything else


class Secrets:
    def __init__(self) -> None:
        # Replaced and never changed, since other threads mask their log lines meanwhile.
        self._forms: frozenset[str] = frozenset()
        self._openings: frozenset[str] = frozenset()  # each start that is shorter than HEAD

    def add(self, value: str) -> None:
        if len(value) >= MIN_LENGTH:
            forms = {form for form in disguises(_encodable(value)) if len(form) >= MIN_LENGTH}
            self._openings |= {form[:length] for form in forms for length in range(1, HEAD)}
            self._forms |= forms

    def are_in(self, data: bytes) -> bool:
        return any(form.encode() in data for form in self._forms)

    def mask(self, text: str, *, partial: bool = False) -> str:
        """With `partial`, an ending that could grow into a secret is held back as well.

        The result can always be encoded: JSON lets in halves of characters, and they end here.
        """
        text = _encodable(text)
        limit = min(self._beginnings(text), default=len(text)) if partial else len(text)
        pieces, done = [], 0
        for start, end in sorted(span for span in self._spans(text) if span[0] < limit):
            if start >= done:  # secrets that overlap share one mask
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:limit]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for form in self._forms:
            end = 0
            while (start := text.find(form, end)) >= 0:
                end = start + len(form)
                yield start, end

    def _beginnings(self, text: str) -> Iterator[int]:
        """Each place from which the rest of the text is an unfinished secret."""
        for start in range(max(len(text) - HEAD + 1, 0), len(text)):
            if text[start:] in self._openings:
                yield start
        for form in self._forms:
            start = max(len(text) - len(form), -1)
            while (start := text.find(form[:HEAD], start + 1)) >= 0:
                if form.startswith(text[start:]):
                    yield start
                    break


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
