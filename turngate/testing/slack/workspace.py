"""The people's side of Slack, which reaches the bot over Socket Mode.

Each envelope goes to one of the open sockets, and is owed until the bot echoes its id.
"""

import itertools
import uuid
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSCloseCode, WSMsgType, web

from turngate.testing.chat import ChatSimulator, Json, Press, Room, Utterance
from turngate.testing.slack.content import encode

APP_ID = "A0TURNGATE"
TEAM_ID = "T0SIMULATED"
BOT_ID = "B0TURNGATE"
BOT_USER_ID = "U0TURNGATE"
PING_SECONDS = 30


@dataclass(eq=False, slots=True)
class Envelope:
    type: str
    payload: Json
    about: str | None
    """The id of the person's message or press that it carries."""
    attempt: int = 0


def timestamp(microseconds: int) -> str:
    return f"{microseconds // 10**6}.{microseconds % 10**6:06}"


class SlackWorkspace(ChatSimulator):
    """Holds the messages and sends the events. `SlackSimulator` adds the Web API."""

    name = "slack"
    shared_channel = "C0SHARED001"

    retries = True
    """Whether unacknowledged events are sent again when a socket next opens."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._messages: dict[str, dict[str, Json]] = {self.shared_channel: {}}  # by channel, ts
        self._actions: dict[tuple[str, str], Json] = {}  # by ts and label
        self._sockets: list[web.WebSocketResponse] = []
        self._envelopes: list[Envelope] = []
        self._owed: list[Envelope] = []
        self._sent: dict[str, Envelope] = {}
        self._mention_first = itertools.cycle((False, True))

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

    def _nth_user_id(self, number: int) -> str:
        return f"U{number:010}"

    def _direct_channel(self, user_id: str) -> str:
        channel = "D" + user_id[1:]
        self._messages.setdefault(channel, {})
        return channel

    async def _say(self, room: Room, said: Utterance) -> str:
        ts = timestamp(said.microseconds)
        message: Json = {"type": "message", "ts": ts, "team": TEAM_ID}
        message["user"] = self.user_id(said.user)
        message["text"] = (f"<@{BOT_USER_ID}> " if said.mention else "") + encode(said.text)
        message |= {"bot_id": "B0ANOTHER"} if said.bot else {"client_msg_id": str(uuid.uuid4())}
        # Slack's only way to reply to a message is in its thread.
        if root := (said.reply_to.thread or said.reply_to.id) if said.reply_to else room.thread:
            message["thread_ts"] = root
        elif room.kind == "thread":
            room.thread = ts
        self._messages[room.channel][ts] = message

        events = [message]
        if said.mention:
            events.insert(0 if next(self._mention_first) else 1, message | {"type": "app_mention"})
        for event in events:
            await self._publish(room.channel, event, about=ts)
        return ts

    async def _press(self, press: Press) -> None:
        if not self.connected:
            return  # Slack shows the person an error and does not try again
        post, now = press.post, timestamp(self._instant())
        container = {"type": "message", "message_ts": post.id, "channel_id": post.channel}
        payload = {
            "type": "block_actions",
            "api_app_id": APP_ID,
            "team": {"id": TEAM_ID, "domain": "simulated"},
            "user": {"id": self.user_id(press.user), "username": press.user, "team_id": TEAM_ID},
            "channel": {"id": post.channel},
            "container": container | ({"thread_ts": post.thread} if post.thread else {}),
            "message": self._messages[post.channel][post.id],
            "trigger_id": press.id,
            "is_enterprise_install": False,
            "actions": [self._actions[post.id, press.label] | {"action_ts": now}],
        }
        self._await_acknowledgement(press)
        await self._send(Envelope("interactive", payload, press.id))

    async def _publish(self, channel: str, event: Json, about: str | None = None) -> None:
        event = event | {"channel": channel, "event_ts": event["ts"]}
        if event["type"] == "message":
            event["channel_type"] = "channel" if channel == self.shared_channel else "im"
        payload = {
            "type": "event_callback",
            "team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event": event,
            "event_id": f"Ev{len(self._envelopes):09}",
            "event_time": int(float(event["ts"])),
            "authorizations": [{"team_id": TEAM_ID, "user_id": BOT_USER_ID, "is_bot": True}],
        }
        self._envelopes.append(Envelope("events_api", payload, about))
        await self._deliver(self._envelopes[-1])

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
        socket = web.WebSocketResponse(heartbeat=PING_SECONDS, compress=False)
        await socket.prepare(request)
        hello = {"type": "hello", "connection_info": {"app_id": APP_ID}}
        await socket.send_json(hello | {"num_connections": len(self._sockets) + 1})
        self._sockets.append(socket)
        try:
            if not self.retries:
                self._acknowledged -= {envelope.about for envelope in self._owed}
                self._owed.clear()
            for envelope in list(self._owed):
                envelope.attempt += 1
                await self._send(envelope)
            self.changed()
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self._receive(frame.json())
        finally:
            if socket in self._sockets:
                self._sockets.remove(socket)
            self._excuse_presses()
            self.changed()
        return socket

    def _receive(self, frame: Json) -> None:
        if envelope := self._sent.get(frame.get("envelope_id", "")):
            if envelope in self._owed:
                self._owed.remove(envelope)
            if envelope.about:
                self._acknowledged.add(envelope.about)
        else:
            self.violations.append(f"Socket Mode: {frame} acknowledges no envelope")
        self.changed()
