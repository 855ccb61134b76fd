"""The Guide that a block's `setup` is given."""

import asyncio
import os
import re
from dataclasses import MISSING, dataclass, fields

from config.tables import Key
from gateway.admin.init_console import Console
from gateway.admin.init_draft import Draft
from turngate.blocks import SetupError
from turngate.onboarding import BadSecret, Check, NoAnswer, Situation

CHECK_SECONDS = 20


@dataclass(frozen=True, slots=True)
class TableGuide:
    console: Console
    draft: Draft
    table: Key
    settings: type
    situation: Situation

    def say(self, words: str) -> None:
        self.console.say(words)

    def link(self, words: str, url: str, *, qr: bool = False) -> None:
        self.console.link(words, url, qr=qr)

    def value(self, name: str) -> str:
        defaults = {f.name: f.default for f in fields(self.settings) if f.default is not MISSING}
        found = self.draft.text(*self.table, name) or os.environ.get(self._variable(name), "")
        return found.strip() or str(defaults.get(name, ""))

    def ask(self, name: str, label: str) -> str:
        shown = str(self.draft.written(*self.table, name) or self.value(name))
        if (answer := self.console.ask(label, shown)) != shown:
            self.draft.set((*self.table, name), answer)
        return self.value(name)

    def secret(self, name: str, label: str, check: Check, *, optional: bool = False) -> None:
        """One that is there already is offered as the default, so that Enter changes nothing."""
        key, variable = (*self.table, name), self._variable(name)
        written, present = self.draft.written(*key), self._present(name)
        source = "the present one" if written else f"${variable}"
        while True:
            fallback = f", Enter for {source}" if present else ", Enter for none" * optional
            typed = self.console.hidden(f"{label} (hidden{fallback})").strip("\"'")
            if not (typed or present or optional):
                if not self.console.interactive:
                    raise SetupError(f"{'.'.join(key)}: missing. Set the variable {variable}.")
            elif self._passes(typed or present, check):
                break
        if typed and typed != present:
            self.draft.keep_secret(key, typed)
        elif present and not written:
            self.draft.refer(key, variable)

    def _variable(self, name: str) -> str:
        return next(
            (f.metadata.get("env", "") for f in fields(self.settings) if f.name == name), ""
        )

    def _present(self, name: str) -> str:
        try:
            return self.value(name)
        except SetupError as error:  # a reference that leads nowhere
            self._complain(error)
            return ""

    def _passes(self, secret: str, check: Check) -> bool:
        self.console.secrets.add(secret)
        try:
            if not re.fullmatch(r"[!-~]*", secret):
                raise BadSecret("It holds a space or a character that no token has. Copy it again.")
            self.say(f"  {asyncio.run(asyncio.wait_for(check(secret), CHECK_SECONDS))}")
        except BadSecret as error:
            self._complain(error)
            return False
        except (NoAnswer, TimeoutError) as error:
            cause = str(error) or "No answer came in time."
            self.say(f"  Kept, but not checked: {cause} Run `turngate doctor` later.")
        return True

    def _complain(self, error: SetupError) -> None:
        """A person can try again, and a script cannot."""
        if not self.console.interactive:
            raise error
        self.say(f"  {error}")
