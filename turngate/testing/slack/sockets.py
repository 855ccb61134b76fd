"""Socket Mode. Each envelope goes to one open socket, and is owed until the bot echoes its id."""

import uuid
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSCloseCode, WSMsgType, web

from turngate.testing.chat import ChatSimulator, Json

APP_ID = "A0TURNGATE"


@dataclass(eq=False, slots=True)
class Envelope:
    type: str
    payload: Json
    about: str | None
    """The id of the person's message or press that it carries."""
    attempt: int = 0


class SocketMode(ChatSimulator):
    retries = True
    """Whether unacknowledged events are sent again when a socket next opens."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self.open_sockets = 0
        """How many the bot has yet to close, frozen ones included."""
        self._sockets: list[web.WebSocketResponse] = []  # those that work
        self._envelopes: list[Envelope] = []
        self._owed: list[Envelope] = []
        self._sent: dict[str, Envelope] = {}

    @property
    def connected(self) -> bool:
        return bool(self._sockets)

    def acknowledged(self, message_id: str) -> bool:
        """A mention is two events, and counts once both are acknowledged."""
        owed = any(envelope.about == message_id for envelope in self._owed)
        return super().acknowledged(message_id) and not owed

    async def redeliver(self, message_id: str) -> None:
        for envelope in [e for e in self._envelopes if e.about == message_id]:
            envelope.attempt += 1
            await self._deliver(envelope)
        self.changed()

    async def drop_connection(self) -> None:
        sockets, self._sockets = self._sockets, []
        self.changed()
        for socket in sockets:
            await socket.close(code=WSCloseCode.GOING_AWAY)

    def freeze_connection(self) -> None:
        self._sockets = []
        self.changed()

    async def refresh_connection(self) -> None:
        """Ask the bot to move to a new socket, as Slack does every few hours."""
        for socket in list(self._sockets):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    async def send_envelope(self, kind: str, payload: Json) -> str:
        """Send any payload, once. Returns an id for `acknowledged()`."""
        about = str(uuid.uuid4())
        await self._send(Envelope(kind, payload, about))
        return about

    async def _deliver(self, envelope: Envelope) -> None:
        if envelope not in self._owed:
            self._owed.append(envelope)
        await self._send(envelope)

    async def _send(self, envelope: Envelope) -> None:
        if not self._sockets:
            return
        envelope_id = str(uuid.uuid4())
        self._sent[envelope_id] = envelope
        frame: Json = {"envelope_id": envelope_id, "type": envelope.type}
        frame |= {"payload": envelope.payload, "accepts_response_payload": False}
        if envelope.type == "events_api":
            frame["retry_attempt"] = envelope.attempt
            frame["retry_reason"] = "timeout" if envelope.attempt else ""
        with suppress(ConnectionError):  # it stays owed
            await self._sockets[len(self._sent) % len(self._sockets)].send_json(frame)

    async def _link(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(autoping=False, compress=False)
        await socket.prepare(request)
        hello = {"type": "hello", "connection_info": {"app_id": APP_ID}}
        await socket.send_json(hello | {"num_connections": len(self._sockets) + 1})
        self._sockets.append(socket)
        self.open_sockets += 1
        try:
            if not self.retries:
                self._acknowledged -= {envelope.about for envelope in self._owed}
                self._owed.clear()
            for envelope in list(self._owed):
                envelope.attempt += 1
                await self._send(envelope)
            self.changed()
            async for frame in socket:
                if socket not in self._sockets:
                    continue
                if frame.type is WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    self._receive(frame.json())
        finally:
            self.open_sockets -= 1
            if socket in self._sockets:
                self._sockets.remove(socket)
            self._excuse_presses()
            self.changed()
        return socket

    def _settle(self, envelope: Envelope) -> None:
        if envelope in self._owed:
            self._owed.remove(envelope)
        if envelope.about:
            self._acknowledged.add(envelope.about)

    def _receive(self, frame: Json) -> None:
        if envelope := self._sent.get(frame.get("envelope_id", "")):
            self._settle(envelope)
        else:
            self.violations.append(f"Socket Mode: {frame} acknowledges no envelope")
        self.changed()
