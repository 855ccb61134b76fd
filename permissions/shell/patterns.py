"""A rule's `command`: read narrowly where it allows, and broadly where it restricts."""

import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import normpath

from permissions.matching import Match, fold, is_glob, wildcard
from permissions.shell.script import Script
from permissions.shell.words import Command, Word

REST = "*"  # as the last word: any further arguments, or none

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\\.""")
_NOT_A_WORD = re.compile(r"[;|&<>()$`\n…]|(?:^|\s)~|^\s*\w+=|:\*\s*$")


def split(pattern: str) -> list[str]:
    try:
        words = shlex.split(pattern)
    except ValueError as error:
        raise ValueError(f"the command {pattern!r} has an unfinished quote or escape.") from error
    if found := _NOT_A_WORD.search(_QUOTED.sub("_", pattern)):
        raise ValueError(
            f"the command {pattern!r} holds {found[0].strip()!r}. A pattern is one program and its "
            "arguments, such as 'git log *', without operators, variables or `~`."
        )
    if not words or not words[0].strip("*"):
        raise ValueError("a command must name a program. Leave `command` out to mean all of them.")
    return words


class Narrow:
    """Covers a command that has these very words."""

    def __init__(self, pattern: str) -> None:
        words = split(pattern)
        self._open = words[-1] == REST
        self._words = words[:-1] if self._open else words
        self.program = None if is_glob(words[0]) else words[0]
        self._relative = any(re.match(r"(?!/).*[./]", word) for word in words)

    def covers(self, command: Command, script: Script) -> bool:
        if self.program not in (None, command[0].text):
            return False
        extra = len(command) - len(self._words)
        if extra < 0 or (extra and not self._open) or (self._relative and script.moves):
            return False
        return all(map(_covers_word, self._words, command))


def _covers_word(pattern: str, word: Word) -> bool:
    """A wildcard stands for part of one name: not for an option, a `/` or a `..`."""
    if not word.known or word.text == pattern:
        return word.known
    wanted, given = pattern.split("/"), word.text.split("/")
    return (
        len(wanted) == len(given)
        and word.is_option == pattern.startswith("-")
        and all(
            part == glob or (part not in ("", ".", "..") and fnmatchcase(part, glob))
            for glob, part in zip(wanted, given, strict=True)
        )
    )


class Broad:
    """Catches the program under any path, with these operands in order and these options."""

    def __init__(self, pattern: str) -> None:
        program, *rest = (Word(text) for text in split(pattern))
        arguments = tuple(word for word in rest if word.text != REST)
        self._name = program.name
        self._glob = wildcard(self._name) if is_glob(self._name) else None
        self.program = None if self._glob else self._name
        self._options = _options(arguments)
        self._operands = _operands(arguments)

    def catches(self, script: Script) -> Match:
        if self._glob or self._name in script.started or self._name in script.mentioned:
            if found := self._best(script.started):
                return found
            if self._best(script.mentioned):
                return Match.MAYBE
        return Match.MAYBE if script.unseen else Match.NO

    def _best(self, commands: dict[str, list[Command]]) -> Match:
        names = filter(self._glob.match, commands) if self._glob else [self._name]
        found = (self._fits(command[1:]) for name in names for command in commands.get(name, ()))
        return max(found, default=Match.NO)

    def _fits(self, arguments: Command) -> Match:
        all_known, known_operands, options = _known(arguments)
        operands = iter(known_operands)
        in_order = all(any(fnmatchcase(one, glob) for one in operands) for glob in self._operands)
        if in_order and all(_has_option(options, wanted) for wanted in self._options):
            return Match.YES
        # An option that the pattern does not name may be another name for one that it does.
        if not all_known or (in_order and options - self._options):
            return Match.MAYBE
        return Match.NO


def programs_of(patterns: Iterable[Narrow | Broad]) -> frozenset[str]:
    """The only programs that they can match. Empty if there is no telling."""
    programs = [pattern.program or "" for pattern in patterns]
    return frozenset(programs if all(programs) else ())


@lru_cache(8)  # many rules may name one program
def _known(arguments: Command) -> tuple[bool, list[str], set[str]]:
    known = tuple(word for word in arguments if word.known)
    return len(known) == len(arguments), _operands(known), _options(known)


def _operands(arguments: Command) -> list[str]:
    paths = (fold(word.text) for word in arguments if not word.is_option)
    return [normpath(re.sub("^/+", "/", path)) for path in paths]


def _options(arguments: Command) -> set[str]:
    """`-rf` is `-r` and `-f`."""
    options: set[str] = set()
    for text in (word.text for word in arguments if word.is_option and word.text != "--"):
        options.update([f"-{c}" for c in text[1:]] if text[1:].isalpha() else [text])
    return options


def _has_option(options: set[str], wanted: str) -> bool:
    """Many programs accept any beginning of a long option."""
    return any(
        fnmatchcase(option, wanted)
        or option.startswith(f"{wanted}=")
        or (option.startswith("--") and wanted.startswith(option))
        for option in options
    )
