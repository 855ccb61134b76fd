"""Slack's events, commands and history, as inbound messages."""

import re
import time
from dataclasses import replace

from channels.slack import ids, text
from channels.slack.api import Api, Json
from channels.slack.files import attachments
from channels.slack.people import People
from turngate.chat import Inbound, Remark

SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")  # subtypes


class Events:
    def __init__(self, api: Api, people: People) -> None:
        self._api, self._people = api, people

    def event(self, event: Json) -> Inbound | None:
        """A mention comes as two events, which get the same id."""
        match event["type"], event.get("subtype"):
            case "message", "message_changed":
                return self._edit(event)
            case "message", _:
                return self.message(event, event["channel"])
            case "app_mention", _ if "edited" not in event:
                return self.message(event, event["channel"])
            case "agent_session_stopped", _:
                return self._stop(event)
        return None

    def message(self, message: Json, channel: str) -> Inbound | None:
        """None for our own messages, and for Slack's notices."""
        if message.get("user") == self._api.user_id or not is_spoken(message):
            return None
        ts, sender = message["ts"], self._people.author(message)
        root, direct = message.get("thread_ts", ts), ids.is_direct(channel)
        raw, mention = message.get("text") or "", rf"<@{self._api.user_id}(\|[^>]*)?>"
        if sender.kind == "service":
            words = text.shown(message)
        else:
            words = text.as_typed(re.sub(rf"^\s*{mention}[,:]?|{mention}\s*$", "", raw))
        shared = _forwarded(message)
        return Inbound(
            ids.address(channel, None if direct and root == ts else root),
            ts,
            sender,
            words.strip(),
            float(ts),
            mentioned=re.search(mention, raw) is not None,
            dedicated=root == ts,
            opening=root == ts and not direct,
            attachments=attachments(message),
            quoting=_quote(shared) if shared else None,
            replies_to=str(shared.get("ts", "")) if shared.get("channel_id") == channel else "",
        )

    def command(self, command: Json) -> Inbound:
        """`/turngate name text` is heard as "/name text"."""
        return Inbound(
            ids.address(command["channel_id"]),
            f"command:{command['trigger_id']}",
            self._people.person(command["user_id"], command.get("user_name")),
            "/" + (text.as_typed(command.get("text", "")).strip().lstrip("/!") or "help"),
            time.time(),
            mentioned=True,
        )

    def _edit(self, event: Json) -> Inbound | None:
        """A link's preview or a first reply also changes a message, but not its text."""
        message, before = event["message"], event.get("previous_message", {})
        if "edited" not in message or message.get("text") == before.get("text"):
            return None
        inbound = self.message(message, event["channel"])
        return inbound and replace(inbound, edited=True)

    def _stop(self, event: Json) -> Inbound:
        return Inbound(
            ids.address(event["channel"], event.get("thread_ts")),
            f"stop:{event['event_ts']}",
            self._people.person(event["user"]),
            "/stop",
            float(event["event_ts"]),
            mentioned=True,
        )


def is_spoken(message: Json) -> bool:
    return message.get("subtype") in SPOKEN and bool(message.get("user") or message.get("bot_id"))


def _forwarded(message: Json) -> Json:
    """Slack attaches a message that is forwarded, or whose link is pasted."""
    attached: list[Json] = message.get("attachments", [])
    return next((one for one in attached if one.get("is_share") or one.get("is_msg_unfurl")), {})


def _quote(shared: Json) -> Remark:
    speaker = shared.get("author_name") or shared.get("author_id") or "someone"
    return Remark(speaker, text.attached(shared))
