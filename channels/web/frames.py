"""Turns a session's log into the frames that the page draws."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, fields
from typing import Any

from turngate import events as e
from turngate.channels import ChannelHost, SessionLike, Shown
from turngate.markdown import Document, Passage, Span

PAGE_EVENTS = 500  # about a hundred plain turns
DRAFT_INTERVAL = 0.1  # seconds
PARSED_CHARS = 8000  # of a draft; the rest is plain text until the reply is whole
PLAIN_CHARS = 20_000  # of that rest, the latest
THINKING_CHARS = 200


@dataclass(frozen=True, slots=True)
class Clear:
    """The view begins again past `seq`."""

    seq: int
    earlier: bool = False  # the model remembers more than will be shown


@dataclass(frozen=True, slots=True)
class Said:
    seq: int
    text: str


@dataclass(frozen=True, slots=True)
class Entry:
    seq: int
    shown: Shown | None
    ends_draft: bool


@dataclass(frozen=True, slots=True)
class Preview:
    document: Document
    thinking: str


Frame = Clear | Said | Entry | Preview | e.CaughtUp


async def follow(
    host: ChannelHost, session: SessionLike, after: int | None, pages: int
) -> AsyncGenerator[Frame]:
    """Resume past `after`. If the history has no such place, begin with its last `pages`."""
    start, end = session.first_seq - 1, session.last_seq
    if after is None or not start <= after <= end:
        after = max(start, end - pages * PAGE_EVENTS)
        yield Clear(after, earlier=after > start)
    async with aclosing(session.follow(after, DRAFT_INTERVAL)) as items:
        async for item in items:
            if frame := await _frame(host, item):
                yield frame


def encode(frame: Frame) -> bytes:
    data = {"type": type(frame).__name__, **_fields(frame)}
    return json.dumps(data, default=_fields, separators=(",", ":")).encode() + b"\n"


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


async def _frame(host: ChannelHost, item: e.Event[e.Fact] | e.Signal) -> Frame | None:
    match item:
        case e.CaughtUp():
            return item
        case e.Draft(text, reasoning):
            return Preview(await _sketch(host, text), "" if text else reasoning[-THINKING_CHARS:])
        case e.Event(fact=e.SessionStarted(first_seq=first_seq)) if first_seq == item.seq:
            return Clear(item.seq)
        case e.Event(fact=e.InputReceived(text) | e.CommandReceived(text)):
            return Said(item.seq, text)
    shown, ends_draft = await host.show(item), isinstance(item.fact, e.ModelReplied | e.TurnEnded)
    return Entry(item.seq, shown, ends_draft) if shown or ends_draft else None


async def _sketch(host: ChannelHost, draft: str) -> Document:
    """Each draft holds all the text so far, so its cost must not grow with the reply."""
    document, rest = await host.parse(draft[:PARSED_CHARS]), draft[PARSED_CHARS:]
    if len(rest) > PLAIN_CHARS:
        rest = f"… {rest[-PLAIN_CHARS:]}"
    return (*document, Passage((Span(rest),), tight=True)) if rest else document
