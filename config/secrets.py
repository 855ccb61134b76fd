"""Known secrets, masked by value wherever text leaves the place that needs them."""

from turngate.tools import MASK

MIN_LENGTH = 12  # shorter values, such as "dummy", turn up in ordinary text


class Secrets:
    def __init__(self) -> None:
        self._values: list[str] = []  # longest first, since one may hold another

    def add(self, value: str) -> None:
        if len(value) >= MIN_LENGTH:
            self._values = sorted({*self._values, value}, key=len, reverse=True)

    def are_in(self, data: bytes) -> bool:
        return any(value.encode() in data for value in self._values)

    def mask(self, text: str, *, partial: bool = False) -> str:
        """With `partial`, an ending that could grow into a secret is held back as well.

        The result can always be encoded: JSON lets in halves of characters, and they end here.
        """
        if not text.isascii():
            text = text.encode(errors="replace").decode()
        for value in self._values:
            text = text.replace(value, MASK)
        if partial:
            begun = (n for v in self._values for n in range(1, len(v)) if text.endswith(v[:n]))
            text = text[: len(text) - max(begun, default=0)]
        return text
