"""What shows an app at work: reactions, an agent's status, and streamed messages."""

import asyncio
from dataclasses import dataclass

from turngate.testing.chat import Content, Json, Post, Room, utf16_length
from turngate.testing.slack.content import (
    MAX_MARKDOWN,
    MAX_POSTED_TEXT,
    addresses,
    read_content,
    refuse,
)
from turngate.testing.slack.workspace import timestamp
from turngate.testing.slack.writing import Writing

STREAM_SECONDS = 300
STATUSES = ("active", "closed", "processing", "suspended")


@dataclass(slots=True)
class Stream:
    markdown: str
    expiry: asyncio.TimerHandle
    refusal: str = ""  # the error that an append gets, once it has ended


class Agents(Writing):
    is_agent = True
    """Whether the app is declared an agent, which gives threads a status and a stop button."""
    may_stream = True

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self.unfurled: list[str] = []
        """Addresses that a stream showed. Slack may fetch them: a stream cannot forbid that."""
        self._reactions: set[tuple[str, str]] = set()  # ts and emoji
        self._statuses: dict[tuple[str, str | None], str] = {}  # by channel and thread
        self._streams: dict[str, Stream] = {}

    def working(self, room: Room) -> bool:
        for ts, _ in self._reactions:
            channel, message = self._locate(ts)
            inside = room.kind != "thread" or message.get("thread_ts", ts) == room.thread
            if channel == room.channel and inside:
                return True
        return self._statuses.get((room.channel, room.thread)) == "processing"

    def streaming(self, post: Post) -> bool:
        return post.id in self._streams and not self._streams[post.id].refusal

    def expire_streams(self) -> None:
        """Five minutes pass for every open stream."""
        for post in filter(self.streaming, self.posts()):
            self._end_stream(post.id)

    async def stop_generating(self, room: Room) -> None:
        """Slack ends the thread's streams, but leaves its status to the app."""
        if self._statuses.get((room.channel, room.thread)) != "processing":
            raise LookupError("only a thread whose agent is processing has a stop button")
        stopped = [post.id for post in self.posts(room) if self.streaming(post)]
        for ts in stopped:
            self._end_stream(ts, "processing", "stopped_by_user")
        event: Json = {"type": "agent_session_stopped", "event_ts": timestamp(self._instant())}
        event |= {"thread_ts": room.thread, "user": self.user_id(room.user)}
        await self._publish(room.channel, event | {"streaming_message_ts": stopped})

    async def _add_reaction(self, arguments: Json) -> Json:
        if (reaction := self._reaction(arguments)) in self._reactions:
            raise refuse("already_reacted", violation=False)
        self._reactions.add(reaction)
        return {}

    async def _remove_reaction(self, arguments: Json) -> Json:
        if (reaction := self._reaction(arguments)) not in self._reactions:
            raise refuse("no_reaction", violation=False)
        self._reactions.remove(reaction)
        return {}

    def _reaction(self, arguments: Json) -> tuple[str, str]:
        if arguments["timestamp"] not in self._messages[self._channel(arguments)]:
            raise refuse("message_not_found")
        return arguments["timestamp"], arguments["name"]

    async def _set_status(self, arguments: Json) -> Json:
        if not self.is_agent:
            raise refuse("not_authorized", violation=False)
        thread = self._thread(arguments | {"channel": arguments["channel_id"]})
        self._statuses[thread] = _status(arguments["status"])
        return {}

    async def _start_stream(self, arguments: Json) -> Json:
        if not self.may_stream:
            raise refuse("access_denied", violation=False)
        channel, root = self._thread(arguments)
        if channel == self.shared_channel:
            self._check_recipient(arguments)
        if "metadata" in arguments:
            raise refuse("invalid_arguments", "a stream takes no metadata when it starts")
        ts, markdown = timestamp(self._instant()), arguments.get("markdown_text", "")
        shown = self._read_stream(markdown)
        expiry = asyncio.get_running_loop().call_later(STREAM_SECONDS, self._end_stream, ts)
        self._streams[ts] = Stream(markdown, expiry)
        if self.is_agent:
            self._statuses[channel, root] = "processing"
        body = {"text": markdown, "streaming_state": "in_progress"}
        await self._add(channel, root, ts, body, shown, arguments)
        return {"channel": channel, "ts": ts}

    async def _append_stream(self, arguments: Json) -> Json:
        post = self._own_post(arguments, "message_not_owned_by_app")
        stream = self._open_stream(post)
        if not arguments["markdown_text"]:
            raise refuse("no_text")
        markdown = stream.markdown + arguments["markdown_text"]
        post.show(self._read_stream(markdown), arguments)
        stream.markdown = markdown
        await self._change_message(post.channel, self._locate(post.id)[1] | {"text": markdown})
        return {"channel": post.channel, "ts": post.id}

    async def _stop_stream(self, arguments: Json) -> Json:
        if arguments.get("markdown_text"):
            await self._append_stream(arguments)
        post = self._own_post(arguments, "message_not_owned_by_app")
        self._open_stream(post)
        self._end_stream(post.id, _status(arguments.get("session_status", "active")))
        return {"channel": post.channel, "ts": post.id}

    def _thread(self, arguments: Json) -> tuple[str, str]:
        channel, root = self._destination(arguments)
        if root is None:
            raise refuse("invalid_thread_ts", "this works only in a thread")
        return channel, root

    def _check_recipient(self, arguments: Json) -> None:
        for name in ("recipient_user_id", "recipient_team_id"):
            if not arguments.get(name):
                raise refuse(f"missing_{name}")
        user = arguments["recipient_user_id"]
        if not self._user_name(user) or self._team(user) != arguments["recipient_team_id"]:
            raise refuse("user_not_found")

    def _open_stream(self, post: Post) -> Stream:
        if (stream := self._streams.get(post.id)) is None:
            raise refuse("message_not_in_streaming_state")
        if stream.refusal:
            raise refuse(stream.refusal, violation=False)
        return stream

    def _read_stream(self, markdown: str) -> Content:
        """All its text is read together, so a mention may be split between appends."""
        if utf16_length(markdown) > MAX_MARKDOWN:
            raise refuse("msg_too_long")
        if not markdown.strip():
            return Content()
        self.unfurled += addresses(markdown)
        blocks = [{"type": "markdown", "text": markdown}]
        return read_content({"blocks": blocks}, MAX_POSTED_TEXT, self._user_name)

    def _end_stream(
        self, ts: str, status: str = "active", refusal: str = "message_not_in_streaming_state"
    ) -> None:
        channel, message = self._locate(ts)
        self._messages[channel][ts] = message | {"streaming_state": "completed"}
        self._streams[ts].refusal = refusal
        self._streams[ts].expiry.cancel()
        if self.is_agent:
            self._statuses[channel, message["thread_ts"]] = status
        self.changed()


def _status(name: str) -> str:
    if name not in STATUSES:
        raise refuse("invalid_arguments", f"{name!r} is not a status")
    return name
