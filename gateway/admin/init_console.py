"""The terminal, as `turngate init` uses it. With nobody there, each question gets its default."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from getpass import getpass

import segno

from config.secrets import Secrets
from config.spelling import suggest
from gateway.text.literals import reveal
from turngate.blocks import SetupError


class Abandoned(SetupError):
    """Nobody is left to ask."""


@dataclass(frozen=True, slots=True)
class Console:
    secrets: Secrets
    interactive: bool

    def say(self, words: str = "") -> None:
        print(reveal(self.secrets.mask(words)), flush=True)

    def link(self, words: str, url: str, *, qr: bool = False) -> None:
        self.say(f"{words}\n  {url}")
        if qr and sys.stdout.isatty():
            segno.make(url).terminal(compact=True)

    def ask(self, label: str, default: str = "") -> str:
        hint = f" [{self.secrets.mask(default)}]" if default else ""
        return self._read(input, f"{label}{hint}: ") or default

    def hidden(self, label: str) -> str:
        return self._read(getpass, f"{label}: ")

    def choose(self, label: str, choices: Sequence[str], default: str) -> str:
        """The start of a choice will do."""
        while True:
            answer = self.ask(f"{label} ({', '.join(choices)})", default).lower()
            if len(fitting := [one for one in choices if one.startswith(answer)]) == 1:
                return fitting[0]
            self.say(suggest(answer, choices))

    def _read(self, reader: Callable[[str], str], prompt: str) -> str:
        try:
            return reader(prompt).strip() if self.interactive else ""
        except EOFError:
            raise Abandoned("The input ended.") from None
