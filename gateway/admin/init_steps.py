"""The steps of `turngate init`. Each takes its answer from a flag, or else asks for it."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from config.layers import NAMED_TABLES, walk
from config.tables import Key
from gateway.admin.config_masking import is_literal_secret
from gateway.admin.config_trial import onboarding
from gateway.admin.init_console import Abandoned, Console
from gateway.admin.init_draft import Draft
from gateway.admin.init_guide import TableGuide
from gateway.assembly import KEY_VARIABLES
from gateway.registry import BUILT_IN, FLOORS, NoSuchBlock, Registry
from turngate.blocks import Block, SetupError
from turngate.onboarding import SetsUp, Situation
from turngate.tools import ToolError

SANDBOX = "bubblewrap"
OWNERS = "user ids. `allow` may talk and approve, `guests` only talk"


@dataclass(frozen=True, slots=True)
class Steps:
    console: Console
    draft: Draft
    registry: Registry = field(default_factory=Registry)

    def channel(self, name: str = "") -> None:
        name = name or self.console.choose("Channel", _names("channel"), "telegram")
        table = ("channels", name)
        block = self._block("channel", self.draft.text(*table, "platform").lower() or name)
        self.draft.set(table, {})
        self._set_up(block, table, Situation())

    def owner(self, channel: str, user_id: str) -> None:
        self.draft.set(("channels", channel, "owners"), [user_id], OWNERS, extends=True)

    def provider(self, name: str = "", model: str = "") -> None:
        """A person who has named a model or a server that is not there may try again."""
        name = name or self.console.choose("Provider", _names("provider"), self._likely_provider())
        block, before = self._block("provider", name), self._present_provider()
        if before not in ("", name):
            self.draft.set(("agent", "model"), None)  # it was another provider's
        if self.draft.text("agent", "provider").lower() != name:
            self.draft.set(("agent", "provider"), name)
        while name != FLOORS["provider"]:
            self.model(model)
            try:
                situation = Situation(model=self.draft.text("agent", "model"))
                return self._set_up(block, ("providers", name), situation)
            except SetupError as error:
                if isinstance(error, Abandoned) or not self.console.interactive:
                    raise
                self.console.say(f"  {error}")
                model = ""
        return None

    def model(self, name: str = "") -> None:
        present = str(self.draft.written("agent", "model") or "")
        label = "Model" if present else "Model (Enter for the provider's default)"
        if (name := name.strip() or self.console.ask(label, present)) != present:
            self.draft.set(("agent", "model"), name)

    def workspace(self, folder: str = "") -> None:
        present = self.draft.written("agent", "workspace") or ""
        label = "Folder to work in" + ("" if present else " (Enter for a new, empty one)")
        if (chosen := folder.strip() or self.console.ask(label, present)) == present and not folder:
            return
        if not chosen.startswith(("~", "${")):
            chosen = str(Path(chosen).resolve())  # in the file, it would count from the file
        self.draft.set(("agent", "workspace"), chosen, "where tools work")

    def sandbox(self, wanted: bool | None = None) -> None:
        key, problem = ("isolation", "kind"), "" if wanted is False else self._sandbox_problem()
        if problem and wanted:
            raise SetupError(f"--sandbox: {problem}")
        if problem:
            self.console.say(f"Approved commands will run with no sandbox: {problem}")
            return
        if wanted is None:
            question = "Run commands in a sandbox, which can write only to that folder?"
            wanted = self.console.choose(question, ("yes", "no"), "yes") == "yes"
        if wanted:
            self.draft.set(key, SANDBOX, "commands can write only to the workspace")
        elif self.draft.text(*key).lower() == SANDBOX:
            self.draft.set(key, FLOORS["isolator"])

    def assignment(self, text: str) -> None:
        """Neither side is quoted in an error, since either may be a secret."""
        written, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not (key := _key(written)):
            raise SetupError("--set takes KEY=VALUE, as in agent.max_steps=20.")
        parsed = _value(value)
        if any(is_literal_secret(*one) for one in walk({key[-1]: parsed}, key[:-1])):
            raise SetupError(
                "--set takes no secret, since a command line can be read by others. Give it as"
                " '${env:NAME}', or as '${vault:NAME}' after `turngate vault set NAME`."
            )
        self.draft.set(key, parsed)

    def _set_up(self, block: Block[Any, Any], table: Key, situation: Situation) -> None:
        if isinstance(offer := onboarding(block), SetsUp):
            offer.setup(TableGuide(self.console, self.draft, table, block.settings, situation))

    def _block(self, kind: str, name: str) -> Block[Any, Any]:
        try:
            return self.registry.block(kind, name)
        except NoSuchBlock as error:
            raise SetupError(f"--{kind}: {error}") from None

    def _present_provider(self) -> str:
        tables = self.draft.written("providers") or ()
        return self.draft.text("agent", "provider").lower() or (
            min(tables) if len(tables) == 1 else ""
        )

    def _likely_provider(self) -> str:
        keyed = [name for name, variable in KEY_VARIABLES.items() if os.environ.get(variable)]
        return self._present_provider() or [*keyed, *KEY_VARIABLES][0]

    def _sandbox_problem(self) -> str:
        block = self._block("isolator", SANDBOX)
        try:
            block.create(self.draft.settings(block.settings, "isolation", SANDBOX)).check()
        except ToolError as error:
            return str(error).removeprefix("Not run: ")
        return ""


def _names(kind: str) -> list[str]:
    """The floor comes last."""
    return sorted(BUILT_IN[kind][1].split(), key=lambda name: name == FLOORS[kind])


def _key(written: str) -> Key:
    """As TOML reads it, so that a part may be quoted. Empty if it is no key."""
    try:
        found: Any = tomllib.loads(f"{written} = 0")
    except ValueError:
        return ()
    key: list[str] = []
    while isinstance(found, dict) and found:
        name, found = found.popitem()
        key.append(name.lower() if len(key) == 1 and key[0] in NAMED_TABLES else name)
    return tuple(key)


def _value(written: str) -> Any:
    """What is no TOML value is text, and nothing at all removes the key."""
    try:
        return tomllib.loads(f"value = {written}")["value"]
    except ValueError:
        return written or None
