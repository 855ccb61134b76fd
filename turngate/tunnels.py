"""A tunnel provider gives the local webhook listener a public URL.

It only opens. The gateway proves the URL, ends the provider's programs, and opens it again.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol


class TunnelError(Exception):
    """The tunnel failed in a way that another try may mend."""


@dataclass(frozen=True, slots=True)
class Program:
    command: str  # a name on the PATH, or a path
    install: str  # how to get it, as the start of a sentence
    # A pattern for each thing it may say that only the owner can mend, and the cause and the fix.
    refusals: Mapping[str, str] = field(default_factory=dict)


class Child(Protocol):
    async def expect(self, pattern: str) -> re.Match[str]:
        """Read on to a line that matches. Raises SetupError at a refusal, TunnelError at an end."""


class TunnelHost(Protocol):
    def lacks(self, program: Program) -> list[str]:
        """Nothing, or that the program is missing and how to get it."""

    async def start(
        self, program: Program, arguments: Sequence[str], environ: Mapping[str, str] | None = None
    ) -> Child:
        """Run it for as long as the tunnel is open. If it ends, the tunnel is dead.

        Tokens belong in `environ`: every user of the machine can read `arguments`.
        """


class TunnelProvider(Protocol):
    settings: object  # a tunnel is left open across a reload while these compare equal
    needs_port: bool = False  # something outside turngate must be told the local port
    probe_seconds: float = 30

    async def diagnose(self, host: TunnelHost) -> list[str]:
        """What would stop it from opening, each with its fix. Opens nothing."""
        return []

    async def open(self, local_url: str, host: TunnelHost) -> str:
        """The public URL, without a final slash. It need not work yet."""
