"""A projection for those who only watch, and may come and go."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from turngate.events import Event, Fact
from turngate.stores import Change

Onlooker = Callable[[Event[Fact]], None]


class Onlookers:
    def __init__(self) -> None:
        self._present: list[Onlooker] = []

    @contextmanager
    def joined_by(self, onlooker: Onlooker) -> Iterator[None]:
        self._present.append(onlooker)
        try:
            yield
        finally:
            self._present.remove(onlooker)

    def changes(self, events: Sequence[Event[Fact]]) -> Iterable[Change]:
        return ()

    def committed(self, events: Sequence[Event[Fact]]) -> None:
        for onlooker in self._present:
            for event in events:
                onlooker(event)
