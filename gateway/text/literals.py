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
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {' '.join(text.splitlines())} {ticks}"
