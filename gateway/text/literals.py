"""Ways to show text that must stay text."""

import re
import unicodedata

from turngate.markdown import Document, Passage, Span

UNUSUAL = re.compile(r"[^ -~\n\t]")
PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Letters and marks by category, but drawn as nothing: fillers and variation selectors.
BLANKS = re.compile("[\u034f\u115f\u1160\u2800\u3164\uffa0\ufe00-\ufe0d\U000e0100-\U000e01ef]")


def line(text: str, *, bold: bool = False, italic: bool = False) -> Passage:
    return Passage((Span(text, bold, italic),))


def code_block(text: str, language: str = "") -> Document:
    text = text.rstrip("\n")
    return (Passage((Span(text),), "code", language),) if text.strip() else ()


def ends(text: str, chars: int = 600) -> str:
    """How a long text begins and ends."""
    return f"{text[:chars]}\n…\n{text[-chars:]}"


def shorten(text: str, chars: int) -> str:
    """One line of so many characters at most."""
    text = " ".join(text[: 4 * chars].split())
    return text if len(text) <= chars else f"{text[: chars - 1]}…"


def reveal(text: str) -> str:
    """Spell out what is invisible or turns the text around, so that a card hides nothing."""

    def spelt(found: re.Match[str]) -> str:
        char = found[0]
        hidden = unicodedata.category(char)[0] in "CZ" or BLANKS.match(char)
        return f"‹U+{ord(char):04X}›" if hidden else char  # noqa: RUF001

    return UNUSUAL.sub(spelt, text)


def escape(text: str) -> str:
    """For use inside Markdown."""
    return PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    """A Markdown code span."""
    ticks = _more_ticks(text)
    return f"{ticks} {' '.join(text.splitlines())} {ticks}"


def fenced(text: str) -> str:
    """A Markdown code block."""
    ticks = _more_ticks(text).ljust(3, "`")
    return f"{ticks}\n{text}\n{ticks}"


def _more_ticks(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
