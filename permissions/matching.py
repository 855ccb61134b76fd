"""What all patterns share."""

import fnmatch
import re
import unicodedata
from enum import IntEnum


class Match(IntEnum):
    NO = 0
    MAYBE = 1  # only running the call would tell
    YES = 2


def fold(name: str) -> str:
    """The same for all spellings that some file system takes for the same."""
    return unicodedata.normalize("NFD", name).casefold()


def is_glob(pattern: str) -> bool:
    return any(sign in pattern for sign in "*?[{")


def wildcard(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(pattern))
