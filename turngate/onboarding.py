"""All that `turngate init` and `turngate doctor` know of a block.

`Block.onboarding` names a module, or "module:object", that has `setup`, `diagnose` or both. A
gateway that only serves never imports it.
"""

from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from turngate.blocks import SetupError

Check = Callable[[str], Coroutine[Any, Any, str]]  # given a secret, says what it is good for


class BadSecret(SetupError):
    """The service refused a token. Another one may do."""


class NoAnswer(SetupError):
    """The service could not be asked, so nothing is known about the token."""


@dataclass(frozen=True, slots=True)
class Finding:
    level: Literal["ok", "warning", "failure"]
    text: str
    fix: str = ""


@dataclass(frozen=True, slots=True)
class Situation:
    serving: bool = False  # our own gateway is running, and must not be taken for a rival
    model: str = ""  # for a provider, the one to try


class Guide(Protocol):
    """The person, or the script, that fills in one block's table."""

    @property
    def situation(self) -> Situation: ...

    def say(self, words: str) -> None: ...

    def link(self, words: str, url: str, *, qr: bool = False) -> None: ...

    def value(self, name: str) -> str:
        """A setting as it stands: from the table, its variable or its default."""

    def ask(self, name: str, label: str) -> str:
        """Offer to change a setting that is no secret."""

    def secret(self, name: str, label: str, check: Check, *, optional: bool = False) -> None:
        """Find or ask for a secret, until `check` raises no BadSecret, and keep it."""


@runtime_checkable
class SetsUp(Protocol):
    def setup(self, guide: Guide) -> None: ...


@runtime_checkable
class Diagnoses(Protocol):
    def diagnose(self, settings: Any, situation: Situation) -> AsyncIterator[Finding]:
        """Change nothing. A SetupError ends the check as a failure, and names the fix."""
