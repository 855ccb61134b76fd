"""The sink that keeps the trail in the gateway's own state folder."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from permissions.audit.trail import Trail
from turngate.audit import Entry, SinkError
from turngate.blocks import Block, NoSettings


class LocalSink:
    _trail: Trail

    async def open(self, home: Path) -> None:
        self._trail = Trail(home)

    async def write(self, entries: Sequence[Entry]) -> None:
        try:
            await asyncio.to_thread(self._trail.append, entries)
        except OSError as error:
            raise SinkError(f"{self._trail.path}: {error.strerror}.") from error

    async def close(self) -> None:
        """No file stays open between writes."""


BLOCK = Block(NoSettings, lambda _: LocalSink())
