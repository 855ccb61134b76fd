"""What every channel of a running gateway shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from config.secrets import Secrets
from permissions.roles import Roles
from session.harness import Harness
from turngate.clock import Clock
from turngate.principals import Principal
from turngate.stores import Store

MAX_NAME_CHARS = 64


@dataclass(frozen=True, slots=True)
class Core:
    store: Store
    harness: Harness
    roles: Roles
    secrets: Secrets
    clock: Clock
    patience: float  # seconds for which an approval stays open
    announce: Callable[[str], None]

    @staticmethod
    def clean(person: Principal) -> Principal:
        """People choose their names. One must not break a line, or close the brackets around it."""
        name = "".join(c for c in person.name[:MAX_NAME_CHARS] if c.isprintable() and c not in "[]")
        return person if name == person.name else replace(person, name=name or person.id)
