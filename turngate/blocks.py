"""How a block offers itself to a registry."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field
from typing import Any, Generic, TypeVar

S = TypeVar("S")
T = TypeVar("T")


class SetupError(Exception):
    """Something that only the owner can mend. The message names the cause and the fix."""


@dataclass(frozen=True, slots=True)
class NoSettings:
    pass


@dataclass(frozen=True, slots=True)
class Block(Generic[S, T]):
    settings: type[S]  # a dataclass, filled from the block's table in the config
    create: Callable[[S], T]  # does no I/O and needs no event loop
    onboarding: str = ""  # names what `init` and `doctor` import; see `turngate.onboarding`


def setting(
    default: Any = MISSING, *, env: str = "", secret: bool = False, token: bool = True
) -> Any:
    """A settings field that falls back on the variable `env`, or whose value must be masked.

    A secret is taken for a `token`, in which a space can only be a slip in copying it.
    """
    return field(
        default=default, repr=not secret, metadata={"env": env, "secret": secret, "token": token}
    )
