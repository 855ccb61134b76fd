"""Server-sent events, parsed in linear time however the bytes are split."""

from turngate.providers import ProviderError

MAX_EVENT_BYTES = 8 * 2**20  # some servers send a whole reply as one event


class EventParser:
    """Keeps only the data of each event: both APIs repeat the event's name inside it."""

    def __init__(self) -> None:
        self._line = bytearray()  # still without its ending
        self._data = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[str]:
        """The data of each event that `chunk` completes."""
        lines = (chunk.removeprefix(b"\n") if self._after_cr else chunk).splitlines(keepends=True)
        self._after_cr = chunk.endswith(b"\r")
        events = []
        for piece in lines:
            self._line += piece
            if len(self._line) + len(self._data) > MAX_EVENT_BYTES:
                raise ProviderError("The model sent an event too large to read.", "request")
            if piece.endswith((b"\n", b"\r")) and (event := self._end_line()):
                events.append(event)
        return events

    def _end_line(self) -> str:
        line, event = self._line.rstrip(b"\r\n"), ""
        self._line.clear()
        if line.startswith(b"data:"):
            self._data += line[5:].removeprefix(b" ") + b"\n"
        elif not line:
            event = self._data[:-1].decode(errors="replace")
            self._data.clear()
        return event
