"""Discord's Gateway websocket.

Nothing is acknowledged. A session keeps its events so that RESUME can replay them, and what
happens while there is no session is left to the history.
"""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from turngate.testing.chat import ChatSimulator, Json
from turngate.testing.discord import payloads
from turngate.testing.discord.payloads import BOT, BOT_ID, GUILD_ID

TOKEN = "simulated.discord.bot-token-0123456789"

# Opcodes, close codes and intents, from the Gateway reference.
DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
UNKNOWN_ERROR, AUTHENTICATION_FAILED, DISALLOWED_INTENTS = 4000, 4004, 4014
CLEAN_CLOSES = (1000, 1001)
GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1 << 0, 1 << 9, 1 << 12, 1 << 15


@dataclass(slots=True)
class Session:
    intents: int
    socket: web.WebSocketResponse | None = None
    events: list[Json] = field(default_factory=list)


class DiscordGateway(ChatSimulator):
    """Keeps the sessions and sends the events. `DiscordGuild` makes them happen."""

    name = "discord"
    shared_channel = payloads.CHANNEL_ID

    content_intent = True
    """Whether the application may ask for the privileged MESSAGE_CONTENT intent."""
    resumable = True
    """Whether RESUME works. If not, the bot must identify again and loses the gap."""
    heartbeat_seconds = 41.25
    """How often a new socket is told to send a heartbeat."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._channels: dict[str, Json] = {self.shared_channel: payloads.text_channel()}
        self._messages: dict[str, Json] = {}
        self._sessions: dict[str, Session] = {}
        self._frozen: list[web.WebSocketResponse] = []

    @property
    def connected(self) -> bool:
        return any(session.socket is not None for session in self._sessions.values())

    async def redeliver(self, message_id: str) -> None:
        await self._announce("MESSAGE_CREATE", self._messages[message_id])
        self.changed()

    async def drop_connection(self) -> None:
        for session in list(self._sessions.values()):
            socket, session.socket = session.socket, None
            self.changed()
            if socket is not None:
                await socket.close(code=UNKNOWN_ERROR)

    def freeze_connection(self) -> None:
        for session in self._sessions.values():
            if session.socket is not None:
                self._frozen.append(session.socket)
                session.socket = None
        self.changed()

    async def _announce(self, event: str, message: Json) -> None:
        if "guild_id" not in self._channels[message["channel_id"]]:
            await self._broadcast(event, message, DIRECT_MESSAGES)
            return
        data = message | {"guild_id": GUILD_ID, "member": payloads.member(message["author"]["id"])}
        concerns_bot = BOT in (message["author"], *message["mentions"])
        for session in self._listening(GUILD_MESSAGES):
            readable = concerns_bot or session.intents & MESSAGE_CONTENT
            hidden: Json = {} if readable else {"content": "", "embeds": [], "attachments": []}
            await self._dispatch(session, event, data | hidden)

    async def _broadcast(self, event: str, data: Json, intent: int = 0) -> None:
        for session in self._listening(intent):
            await self._dispatch(session, event, data)

    def _listening(self, intent: int) -> list[Session]:
        return [
            session for session in self._sessions.values() if session.intents & intent == intent
        ]

    async def _dispatch(self, session: Session, event: str, data: Json) -> None:
        frame = {"op": DISPATCH, "t": event, "s": len(session.events) + 1, "d": dict(data)}
        session.events.append(frame)
        await self._send(session, frame)

    async def _send(self, session: Session, frame: Json) -> None:
        if session.socket is None:
            return
        with suppress(ConnectionError):  # a RESUME can still fetch it
            await session.socket.send_json(frame)
            if frame["t"] == "MESSAGE_CREATE":
                self._acknowledged.add(frame["d"]["id"])

    def _gateway_url(self) -> str:
        return self.url.replace("http", "ws", 1) + "/gateway"

    async def _gateway(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        closed_cleanly = False
        try:
            await socket.send_json(
                {"op": HELLO, "d": {"heartbeat_interval": round(self.heartbeat_seconds * 1000)}}
            )
            while (frame := await socket.receive()).type is WSMsgType.TEXT:
                if not any(socket is frozen for frozen in self._frozen):
                    await self._receive(socket, frame.json())
                self.changed()
            closed_cleanly = frame.type is WSMsgType.CLOSE and frame.data in CLEAN_CLOSES
        finally:
            for id, session in list(self._sessions.items()):
                if session.socket is socket:
                    session.socket = None
                    if closed_cleanly:
                        del self._sessions[id]
            self._excuse_presses()
            self.changed()
        return socket

    async def _receive(self, socket: web.WebSocketResponse, frame: Json) -> None:
        op, data = frame["op"], frame["d"]
        if op == HEARTBEAT:
            await socket.send_json({"op": HEARTBEAT_ACK})
        elif op in (IDENTIFY, RESUME) and data["token"].removeprefix("Bot ") != TOKEN:
            await socket.close(code=AUTHENTICATION_FAILED)
        elif op == IDENTIFY:
            await self._identify(socket, data["intents"])
        elif op == RESUME:
            await self._resume(socket, data["session_id"], data["seq"])

    async def _identify(self, socket: web.WebSocketResponse, intents: int) -> None:
        self.calls["identify"] += 1
        if intents & MESSAGE_CONTENT and not self.content_intent:
            await socket.close(code=DISALLOWED_INTENTS)
            return
        self._sessions = {id: s for id, s in self._sessions.items() if s.socket is not None}
        session_id = uuid.uuid4().hex
        session = self._sessions[session_id] = Session(intents, socket)
        ready = {
            "v": 10,
            "user": BOT,
            "guilds": [{"id": GUILD_ID, "unavailable": True}],
            "session_id": session_id,
            "resume_gateway_url": self._gateway_url(),
            "application": {"id": BOT_ID, "flags": 0},
        }
        await self._dispatch(session, "READY", ready)
        if intents & GUILDS:
            await self._dispatch(
                session, "GUILD_CREATE", payloads.guild([*self._channels.values()])
            )

    async def _resume(self, socket: web.WebSocketResponse, session_id: str, seen: int) -> None:
        self.calls["resume"] += 1
        session = self._sessions.get(session_id)
        if session is None or not self.resumable:
            await socket.send_json({"op": INVALID_SESSION, "d": False})
            return
        session.socket = socket
        for frame in session.events[seen:]:
            await self._send(session, frame)
        await self._dispatch(session, "RESUMED", {})
