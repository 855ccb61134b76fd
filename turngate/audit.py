"""The port to a place where audit entries are kept."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

# Each has at least `seq`, `time`, `kind`, `who`, `prev` and `hash`.
Entry = Mapping[str, str | int]


class SinkError(Exception):
    """The sink cannot take entries now. They will be offered again."""


class AuditSink(Protocol):
    async def open(self, home: Path) -> None: ...

    async def write(self, entries: Sequence[Entry]) -> None:
        """Return once they are safe. After a failure or a crash, the same batch comes again."""

    async def close(self) -> None:
        """Called even if the sink was never opened."""
