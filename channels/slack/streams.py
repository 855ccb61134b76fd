"""Replies that grow as they are written.

A stream only takes appends, and an append that is repeated shows twice. So we append only while we
know exactly what the stream holds. Otherwise (a lost response, a restart, a model that began again,
a stream that Slack closed) it is stopped and overwritten, which is safe to repeat.
"""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from channels.slack import ids, render
from channels.slack.api import Api, Json, Refused, checked, tolerating
from channels.slack.people import People
from channels.slack.receipts import Receipts
from turngate.chat import Address, ChatError, Outgoing, Preview

MAX_UNITS = 11_500  # a stream holds 12,000 characters; the rest is a margin
APPEND_SECONDS = 240  # Slack closes a stream after about five minutes
MAX_OPEN = 6  # they may all end at once, and only 20 may be stopped in a minute
APP_MAY_NOT = {
    "access_denied",
    "feature_disabled",
    "missing_scope",
    "not_authorized",
    "unknown_method",
}
BARE_ADDRESS = re.compile(r"://|www\.")

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Stream:
    ts: str
    text: str
    started: float
    stopped_by_user: bool = False


class Streams:
    def __init__(self, api: Api, people: People, receipts: Receipts) -> None:
        self._api, self._people, self._receipts = api, people, receipts
        self._open: dict[str, Stream] = {}  # by address: those whose text we are sure of
        self._allowed = True
        self._refusing_channels: set[str] = set()

    def can_stream(self, address: Address) -> bool:
        if self.is_open(address):
            return True
        allowed = self._allowed and ids.channel(address) not in self._refusing_channels
        return allowed and ids.thread(address) is not None and len(self._open) < MAX_OPEN

    def is_open(self, address: Address) -> bool:
        oldest = time.monotonic() - APPEND_SECONDS
        self._open = {key: one for key, one in self._open.items() if one.started > oldest}
        return address.id in self._open

    async def start(self, address: Address, preview: Preview) -> str:
        text, asker = _streamed(preview), preview.asker.id
        starting = self._api.web.chat_startStream(
            channel=ids.channel(address),
            thread_ts=ids.thread(address) or "",
            markdown_text=text,
            recipient_user_id=asker,
            recipient_team_id=self._people.team(asker),
        )
        try:
            ts = (await checked(starting))["ts"]
        except Refused as error:
            if error.code in APP_MAY_NOT:
                self._allowed = False
            elif error.kind == "rejected":
                self._refusing_channels.add(ids.channel(address))
            else:
                raise
            log.info("slack: replies are shown by edits, since a stream was refused (%s).", error)
            raise ChatError(str(error), "rejected") from None
        self._open[address.id] = Stream(ts, text, time.monotonic())
        return f"{ids.STREAM}{ts}"

    async def update(self, address: Address, ts: str, preview: Preview) -> None:
        text, stream = _streamed(preview), self._known(address, ts)
        if stream and stream.stopped_by_user:
            return
        if stream and text.startswith(stream.text) and await self._append(address, stream, text):
            return
        if text.strip():
            blocks = [{"type": "markdown", "text": text}]
            await self._overwrite(address, ts, {"blocks": blocks, "text": "…"})

    async def edit(self, address: Address, ts: str, message: Outgoing) -> None:
        if _holds_link(message):
            await self.delete(address, ts)
            raise ChatError("a stream would unfurl the links, so it was deleted", "missing")
        content = render.render(message)
        await self._overwrite(address, ts, content | {"text": render.inert(content["text"])})

    async def delete(self, address: Address, ts: str) -> None:
        await self._once_stopped(address, ts, self._api.web.chat_delete)

    def _known(self, address: Address, ts: str) -> Stream | None:
        return (
            self._open[address.id]
            if self.is_open(address) and self._open[address.id].ts == ts
            else None
        )

    async def _append(self, address: Address, stream: Stream, text: str) -> bool:
        """False if the stream takes no more."""
        if not (delta := text.removeprefix(stream.text)).strip():
            return True
        del self._open[address.id]  # in doubt until Slack answers, even if we are cancelled
        appending = self._api.web.chat_appendStream(
            channel=ids.channel(address), ts=stream.ts, markdown_text=delta
        )
        try:
            await checked(appending)
            stream.text = text
        except Refused as error:
            if error.code != "stopped_by_user":
                return False
            stream.stopped_by_user = True
        except ChatError as error:
            if error.kind == "unavailable":
                self._open[address.id] = stream
            raise
        self._open[address.id] = stream
        return True

    async def _overwrite(self, address: Address, ts: str, content: Json) -> None:
        await self._once_stopped(address, ts, partial(self._api.web.chat_update, **content))

    async def _once_stopped(
        self, address: Address, ts: str, change: Callable[..., Awaitable[AsyncSlackResponse]]
    ) -> None:
        """Stops are scarce, so none is spent on a stream that may have ended already."""
        channel = ids.channel(address)
        if self._known(address, ts):
            del self._open[address.id]
        else:
            with tolerating("streaming_state_conflict"):
                await checked(change(channel=channel, ts=ts))
                return
        status = self._receipts.status(address)  # left alone, a stop would end the sign of work
        with tolerating("message_not_in_streaming_state", "stopped_by_user"):
            await checked(
                self._api.web.chat_stopStream(channel=channel, ts=ts, session_status=status)
            )
        await checked(change(channel=channel, ts=ts))


def _streamed(preview: Preview) -> str:
    return render.clip(render.inert(preview.markdown[:MAX_UNITS]), MAX_UNITS)


def _holds_link(message: Outgoing) -> bool:
    return any(
        BARE_ADDRESS.search(passage.text) or any(span.url for span in passage.spans)
        for passage in message.document
    )
