"""For what must follow every session's log with no gap, such as an audit trail."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from turngate.events import Event, Fact
from turngate.stores import Change


class Projection(Protocol):
    def changes(self, events: Sequence[Event[Fact]]) -> Iterable[Change]:
        """What to store in the same commit as the events. The commit may yet fail."""

    def committed(self, events: Sequence[Event[Fact]]) -> None: ...
