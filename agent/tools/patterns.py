"""Patterns from the model, compiled so that none can stall the gateway or fill its memory.

The standard `re` holds the GIL and cannot be interrupted; `regex` lets go of it and takes a
timeout. It and `wcmatch` are slow to import, so only a search imports them, in its own thread.
"""

import re
from collections.abc import Callable
from contextlib import suppress

from agent.tools.worker import OutOfTime
from turngate.tools import ToolError

MAX_PATTERN_CHARS = 2000
MAX_ALTERNATIVES = 100  # that the braces of a glob may expand to
MAX_UNROLLED_SIZE = 200_000  # about 50 MB once compiled
MATCH_SECONDS = 1.0  # for one line or name
QUICK_MATCH_SECONDS = 0.002  # for a first try, which keeps the GIL
QUICK_MATCH_CHARS = 500  # in a longer text, `regex` looks at its clock too seldom for that

Finder = Callable[[str], int | None]  # where in a text the first match starts

_ESCAPE = re.compile(r"\\.", re.DOTALL)
_REPEAT = re.compile(r"\+|\{(\d+)[,}]")
_VERBOSE_OR_RECURSIVE = re.compile(r"\(\?(?:\w*x|R|[+-]?\d|&|P[>&])")


def compile_regex(pattern: str, *, ignore_case: bool) -> Finder:
    _require_modest(_ESCAPE.sub("_", pattern))
    return _finder(pattern, ignore_case=ignore_case)


def compile_glob(pattern: str, *, at_any_depth: bool = False) -> Callable[[str], bool]:
    """With `at_any_depth`, a pattern that has no slash is matched against the last name alone."""
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | (glob.MATCHBASE if at_any_depth else 0)
    try:
        alternatives, _ = glob.translate(pattern, flags=flags, limit=MAX_ALTERNATIVES)
    except PatternLimitException as error:
        raise ToolError(f"The glob has more than {MAX_ALTERNATIVES} alternatives.") from error
    find = _finder("|".join(alternatives), ignore_case=False)
    return lambda name: find(name) is not None


def _finder(pattern: str, *, ignore_case: bool) -> Finder:
    import regex

    try:
        compiled = regex.compile(pattern, regex.I if ignore_case else 0, cache_pattern=False)
    except (regex.error, ValueError, RecursionError) as error:
        raise ToolError(f"Invalid pattern: {error}.") from error

    def search(text: str) -> "regex.Match[str] | None":
        # Winning the GIL back can take milliseconds, too long to give it up for every line.
        if len(text) <= QUICK_MATCH_CHARS:
            with suppress(TimeoutError):
                return compiled.search(text, concurrent=False, timeout=QUICK_MATCH_SECONDS)
        return compiled.search(text, concurrent=True, timeout=MATCH_SECONDS)

    def find(text: str) -> int | None:
        try:
            match = search(text)
        except TimeoutError as error:
            raise OutOfTime("Stopped because the pattern is too slow to match.") from error
        return match.start() if match else None

    return find


def _require_modest(pattern: str) -> None:
    """Compiling has no timeout and unrolls each repeat, so that `x{999999999}` takes gigabytes.

    We overestimate the size, by assuming that all repeated groups are nested. Verbose mode could
    hide a repeat from this count, and recursion takes memory without bound while it matches.
    """
    if _VERBOSE_OR_RECURSIVE.search(pattern):
        raise ToolError("Verbose and recursive patterns are not supported.")
    size, copies = len(pattern), 1
    for repeat in _REPEAT.finditer(pattern):
        times = int(repeat[1] or 1)
        if pattern.endswith((")", "}"), 0, repeat.start()):
            copies *= times + 1
        else:
            size += times
    if size * copies > MAX_UNROLLED_SIZE:
        raise ToolError("The pattern repeats too much. Use smaller counts or fewer groups.")
