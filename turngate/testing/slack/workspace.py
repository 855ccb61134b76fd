"""The people's side of Slack: what they do, and the events that tell the bot of it."""

import itertools
import mimetypes
import uuid
from urllib.parse import quote

from turngate.testing.chat import BOT_NAME, Json, Post, Press, Room, Utterance
from turngate.testing.slack.content import encode, refuse
from turngate.testing.slack.sockets import APP_ID, Envelope
from turngate.testing.slack.webhook import Webhook

TEAM_ID = "T0SIMULATED"
BOT_ID = "B0TURNGATE"
BOT_USER_ID = "U0TURNGATE"
MENTION = f"<@{BOT_USER_ID}> "


def timestamp(microseconds: int) -> str:
    return f"{microseconds // 10**6}.{microseconds % 10**6:06}"


class SlackWorkspace(Webhook):
    """Holds the messages and sends the events. `SlackSimulator` adds the Web API."""

    name = "slack"
    shared_channel = "C0SHARED001"
    group_id = "S0GROUP0001"

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self.outsiders: dict[str, str] = {}
        """The team id of each person who joins through Slack Connect, by name."""
        self._messages: dict[str, dict[str, Json]] = {self.shared_channel: {}}  # by channel, ts
        self._actions: dict[tuple[str, str], Json] = {}  # by ts and label
        self._files: dict[str, tuple[Json, bytes]] = {}  # by id
        self._mention_first = itertools.cycle((False, True))

    async def edit(self, message_id: str, text: str) -> None:
        channel, before = self._locate(message_id)
        mention = MENTION if before["text"].startswith(MENTION) else ""
        edited = {"user": before["user"], "ts": timestamp(self._instant())}
        message = before | {"text": mention + encode(text), "edited": edited}
        await self._change_message(channel, message, about=message_id)
        if mention:
            await self._publish(channel, message | {"type": "app_mention"}, about=message_id)
        self.changed()

    async def unfurl(self, message_id: str) -> None:
        """Slack adds a link's preview to a person's message, and reports that as a change."""
        channel, before = self._locate(message_id)
        preview = {"from_url": "https://example.com/", "title": "Example", "text": "A page"}
        await self._change_message(channel, before | {"attachments": [preview]}, about=message_id)

    async def command(self, room: Room, name: str, text: str = "") -> None:
        """Sends `/turngate name text`."""
        if room.kind == "thread":
            raise ValueError("Slack has no slash commands in threads")
        payload = {
            "command": "/turngate",
            "text": encode(f"{name} {text}".strip()),
            "api_app_id": APP_ID,
            "team_id": TEAM_ID,
            "channel_id": room.channel,
            "user_id": self.user_id(room.user),
            "user_name": room.user,
            "trigger_id": self._press_id(),
        }
        await self.send_envelope("slash_commands", payload)
        self.changed()

    def _nth_user_id(self, number: int) -> str:
        return f"U{number:010}"

    def _direct_channel(self, user_id: str) -> str:
        channel = "D" + user_id[1:]
        self._messages.setdefault(channel, {})
        return channel

    def _team(self, user_id: str) -> str:
        return self.outsiders.get(self._user_name(user_id) or "", TEAM_ID)

    async def _say(self, room: Room, said: Utterance) -> str:
        ts, user = timestamp(said.microseconds), self.user_id(said.user)
        message: Json = {"type": "message", "ts": ts, "user": user, "team": self._team(user)}
        message["text"] = (MENTION if said.mention else "") + encode(said.text)
        if said.bot:
            message |= {"bot_id": "B0ANOTHER", "bot_profile": {"name": said.user}}
        else:
            message["client_msg_id"] = str(uuid.uuid4())
        if said.files:
            message["subtype"] = "file_share"
            message["files"] = [self._keep_file(*file) for file in said.files.items()]
        if said.reply_to:
            message["attachments"] = [self._share(said.reply_to)]
        if room.thread:
            message["thread_ts"] = room.thread
        elif room.kind == "thread":
            room.thread = ts
        self._messages[room.channel][ts] = message

        events = [message]
        if said.mention:
            events.insert(0 if next(self._mention_first) else 1, message | {"type": "app_mention"})
        for event in events:
            await self._publish(room.channel, event, about=ts)
        return ts

    def _share(self, original: Post | str) -> Json:
        """Slack has no replies but threads. The nearest thing is to forward the message."""
        if isinstance(original, Post):
            ts, author, text = original.id, BOT_USER_ID, encode(original.text)
        else:
            _, message = self._locate(original)
            ts, author, text = original, message["user"], message["text"]
        name = self._user_name(author) or BOT_NAME
        share = {"is_share": True, "is_msg_unfurl": True, "ts": ts, "text": text}
        return share | {
            "channel_id": self._locate(ts)[0],
            "author_id": author,
            "author_name": name.title(),
        }

    def _keep_file(self, name: str, data: bytes) -> Json:
        file_id = f"F{self._instant()}"
        url = f"{self.url}/files-pri/{file_id}/{quote(name, safe='')}"
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        file = {"id": file_id, "name": name, "mimetype": media_type, "size": len(data)}
        self._files[file_id] = file | {"mode": "hosted", "url_private": url}, data
        return self._files[file_id][0]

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
        event = {"channel": channel, "event_ts": event.get("ts")} | event
        if event["type"] == "message":
            event["channel_type"] = "channel" if channel == self.shared_channel else "im"
        payload = {
            "type": "event_callback",
            "team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event": event,
            "event_id": f"Ev{len(self._envelopes):09}",
            "event_time": int(float(event["event_ts"])),
            "authorizations": [{"team_id": TEAM_ID, "user_id": BOT_USER_ID, "is_bot": True}],
        }
        self._envelopes.append(Envelope("events_api", payload, about))
        await self._deliver(self._envelopes[-1])

    async def _change_message(self, channel: str, message: Json, about: str | None = None) -> None:
        before, self._messages[channel][message["ts"]] = self._locate(message["ts"])[1], message
        event = self._change_event("message_changed", before) | {"message": message}
        await self._publish(channel, event, about)

    def _change_event(self, subtype: str, before: Json) -> Json:
        event = {"type": "message", "subtype": subtype, "hidden": True, "previous_message": before}
        return event | {"ts": timestamp(self._instant())}

    def _locate(self, ts: str) -> tuple[str, Json]:
        for channel, messages in self._messages.items():
            if ts in messages:
                return channel, messages[ts]
        raise LookupError(f"there is no message {ts}")

    def _destination(self, arguments: Json) -> tuple[str, str | None]:
        channel, root = self._channel(arguments), arguments.get("thread_ts") or None
        parent = self._messages[channel].get(root or "")
        if root and (parent is None or "thread_ts" in parent):
            raise refuse("invalid_thread_ts", f"{root!r} is not a top-level message")
        return channel, root

    def _channel(self, arguments: Json) -> str:
        if arguments["channel"] not in self._messages:
            raise refuse("channel_not_found")
        return str(arguments["channel"])


def flag(arguments: Json, name: str, default: bool = False) -> bool:
    return arguments.get(name, default) in (True, "1", "true")
