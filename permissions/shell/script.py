"""All that rules need to know about a piece of shell code.

An allow looks at the `written` commands, and only if there is no `doubt`. A deny also looks at what
those would start, at what they merely mention, and at whether anything is `unseen`.
"""

import re
from dataclasses import dataclass, field

from permissions.shell import programs
from permissions.shell.programs import Code, Unseen
from permissions.shell.words import Command, Word

MAX_CHARS = 10_000  # of all the code that is parsed for one call
MAX_COMMANDS = 200
MAX_WRAPPING = 8  # as in `sudo env sh -c ...`
MAX_MENTIONS = 1000

_QUOTING = re.compile(r"""['"\\]""")
_TOKEN = re.compile(r"[^\s`;|&()<>=!$]+")


@dataclass(slots=True)
class Script:
    written: list[Command] = field(default_factory=list)
    started: dict[str, list[Command]] = field(default_factory=dict)  # by the program's name
    mentioned: dict[str, list[Command]] = field(default_factory=dict)  # in what may run them
    words: set[Word] = field(default_factory=set)  # each of which may name a file
    doubt: str = ""  # why its written commands do not tell all that it does
    unseen: str = ""  # why it may start any command at all

    @property
    def moves(self) -> bool:
        """Whether a relative path in it may start from another folder than the workspace."""
        return not programs.MOVERS.isdisjoint(self.started)


def analyse(code: str) -> Script:
    analysis = _Analysis()
    analysis.script.written = analysis.read(code, 0)
    return analysis.script


class _Analysis:
    def __init__(self) -> None:
        self.script = Script()
        self._chars = self._commands = self._mentions = 0

    def read(self, code: str, depth: int) -> list[Command]:
        from permissions.shell.syntax import parse  # most calls never need the parser

        self._chars += len(code)
        if self._chars > MAX_CHARS:
            self._give_up("it is too long to analyse")
            return []
        syntax = parse(code)
        self._doubt(syntax.effect)
        self._give_up(syntax.unclear)
        self.script.words.update(syntax.files, syntax.settings)
        for setting in syntax.settings:
            if programs.steers_programs(setting):
                self._unseen("it sets a variable that decides what runs")
            self._mention((setting,))
        for command in syntax.commands:
            self._start(command, depth)
        if depth < MAX_WRAPPING:
            if not programs.SHELLS.isdisjoint(self.script.started):
                for text in syntax.inputs:
                    self.read(text, depth + 1)
            # Where the parser stumbles over a backslash, this is nearer to what bash would read.
            eased = code.replace("\\\n", "").replace("\n\\", "\n''\\")
            if syntax.unclear and eased != code:
                self.read(eased, depth + 1)
        return syntax.commands

    def _start(self, command: Command, depth: int) -> None:
        self._commands += 1
        if self._commands > MAX_COMMANDS or depth > MAX_WRAPPING:
            self._give_up("it has too many commands to analyse")
            return
        name = command[0].name
        self.script.started.setdefault(name, []).append(command)
        self.script.words.update(command)
        if name in programs.KEYWORDS or not command[0].known:
            self._give_up("the name of a program is not plain to see")
        if programs.sets_variables(command):
            self._doubt("it changes the shell's own settings")
        for run in programs.runs(command):
            match run:
                case Unseen(why):
                    self._unseen(why)
                case Code(text):
                    self.read(text, depth + 1)
                case _:
                    self._start(run, depth + 1)
        if name not in programs.INERT:
            self._mention(command[1:])

    def _mention(self, words: Command) -> None:
        """A program that we do not know may run its arguments, as `ssh` and `uv run` do."""
        if not all(word.known for word in words):
            self._unseen("a computed word may name a command")
        text = _QUOTING.sub("", " ".join(word.text for word in words))
        tokens = tuple(map(Word, _TOKEN.findall(text)))
        self._mentions += len(tokens)
        if self._mentions > MAX_MENTIONS:
            self._unseen("it has too many words to analyse")
            return
        for index, token in enumerate(tokens):
            self.script.mentioned.setdefault(token.name, []).append(tokens[index:])

    def _doubt(self, why: str) -> None:
        self.script.doubt = self.script.doubt or why

    def _unseen(self, why: str) -> None:
        self.script.unseen = self.script.unseen or why

    def _give_up(self, why: str) -> None:
        self._doubt(why)
        self._unseen(why)
