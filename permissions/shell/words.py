"""One word of a command, as the program would receive it."""

import re
from typing import NamedTuple

_PIECE = re.compile(
    r"""
      '(?P<single>[^']*)'
    | \$'(?P<ansi>(?:[^'\\]|\\.)*)'
    | "(?P<double>(?:[^"\\$`]|\\.|\$(?=["\s]))*)"
    | \\(?P<escaped>.)
    | (?P<bare>\{\}|\[\Z|[^\s'"\\$`*?\[{()<>|&;])
    """,
    re.VERBOSE | re.DOTALL,
)
_TILDE = re.compile(r"(?:\w+\+?=(?:.*:)?)?~")
_DOUBLE_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')
_ANSI_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|(?:x([\da-fA-F]{1,2})|u([\da-fA-F]{1,4})|U([\da-fA-F]{1,8}))|(.))",
    re.DOTALL,
)
_ANSI_LETTERS = dict(zip("abefnrtv\\'\"?", "\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Word(NamedTuple):
    text: str
    known: bool = True  # if not, `text` is its source, and it may become any number of any words

    @property
    def name(self) -> str:
        """The program that it would name, wherever that lies and on any file system."""
        return self.text.rpartition("/")[2].casefold()

    @property
    def is_option(self) -> bool:
        return self.text.startswith("-") and self.text != "-"


Command = tuple[Word, ...]  # never empty
ANYTHING = Word("…", known=False)


def unquote(source: str) -> Word:
    """Remove quotes and escapes. A word that bash would expand is not known."""
    text, position = "", 0
    while piece := _PIECE.match(source, position):
        try:
            text += _value(piece)
        except ValueError:
            break
        position = piece.end()
    if position < len(source) or _TILDE.match(source):
        return Word(source, known=False)
    return Word(text)


def _value(piece: re.Match[str]) -> str:
    text = piece[piece.lastgroup or 0]
    match piece.lastgroup:
        case "ansi":
            return _ANSI_ESCAPE.sub(_ansi_character, text)
        case "double":
            return _DOUBLE_ESCAPE.sub(r"\1", text)
        case "escaped":
            return text.replace("\n", "")
    return text


def _ansi_character(escape: re.Match[str]) -> str:
    octal, *_, letter = escape.groups()
    if letter in _ANSI_LETTERS:
        return _ANSI_LETTERS[letter]
    code = 0 if letter else int(escape[escape.lastindex or 0], 8 if octal else 16)
    if not 0 < code < 128:
        raise ValueError("its meaning depends on the locale or on the version of bash")
    return chr(code)
