"""Signs of work: the platform's own at once, and one calm message when a turn takes a while.

All of it is optional, so it is dropped when no budget is spare and never delays an answer.
"""

import asyncio
import json
import math
from collections.abc import Sequence
from contextlib import aclosing, suppress
from functools import partial

from gateway.approvals import cards
from gateway.chat.line import Dropped, Line
from gateway.chat.outbox import Outbox
from gateway.commands.reports import activity
from gateway.text.literals import line, reveal, shorten
from session.session import Session
from session.state import State, Turn
from turngate.chat import Address, ChatError, Outgoing
from turngate.clock import Clock
from turngate.events import Event
from turngate.markdown import Document, Passage, Span
from turngate.messages import AssistantMessage, Message, ToolCall, ToolResult
from turngate.tasks import Tasks

RECEIPT_DELAY = 0.15  # seconds; an answer that comes sooner needs no sign
PROGRESS_DELAY = 2.0
TICK = 1.0
CALLS_LISTED = 8
MARKS = {"output": "✓", "denied": "🚫"}


class Progress:
    def __init__(
        self, session: Session, outbox: Outbox, line: Line, address: Address, clock: Clock
    ) -> None:
        self._session, self._outbox, self._line = session, outbox, line
        self._address, self._clock, self._cursor = address, clock, outbox.cursor
        self._working = asyncio.Event()
        self._signing = asyncio.Lock()
        self._sign_due = 0.0
        self._shown: Outgoing | None = None

    async def run(self) -> None:
        while await self._working.wait():
            began = self._clock.now()
            await self._clock.sleep(RECEIPT_DELAY)
            while self._session.work:
                with suppress(Dropped):
                    await self._sign()
                with suppress(Dropped):
                    await self._report(may_post=self._clock.now() - began >= PROGRESS_DELAY)
                await self._clock.sleep(TICK)
            self._working.clear()
            with suppress(Dropped):
                await self._report(may_post=False)  # that it waits for someone

    async def caught_up(self) -> None:
        """The courier has delivered everything so far. Take down what no longer holds."""
        cursor, state, working = self._cursor, self._session.state, bool(self._session.work)
        if working:
            self._working.set()
        else:
            self._sign_due = 0
        concluded = cursor.progress and not (state.turn and state.turn.id == cursor.progress_turn)
        signed = not working and (cursor.receipt or self._signing.locked())
        if concluded or signed:
            await self._outbox.save()
            # This may have to wait for budget, so it gives way to news and is taken up again later.
            async with Tasks() as tasks:
                tidying = tasks.spawn(self._tidy(state, bool(concluded), bool(signed)))
                await asyncio.wait(
                    (tidying, tasks.spawn(self._news())), return_when="FIRST_COMPLETED"
                )

    async def _news(self) -> None:
        async with aclosing(self._session.follow(self._cursor.seq, 0)) as items:
            async for item in items:
                if isinstance(item, Event):
                    return

    async def _tidy(self, state: State, concluded: bool, signed: bool) -> None:
        if concluded:
            await self._conclude(state)
        if signed:
            await self._unsign()

    async def _unsign(self) -> None:
        async with self._signing:
            if (message_id := self._cursor.receipt) and (receipts := self._line.receipts):
                clear = partial(receipts.clear_working, self._address, message_id)
                with suppress(ChatError):
                    if not self._line.receipts_lapse:
                        await self._line.call("receipt", self._address, clear, tries=3)
                self._cursor.receipt, self._outbox.changed = "", True

    async def _sign(self) -> None:
        state, receipts = self._session.state, self._line.receipts
        inputs = state.turn.inputs if state.turn else state.queue
        if not (receipts and inputs) or self._clock.now() < self._sign_due:
            return
        async with self._signing:
            message_id = self._cursor.receipt or inputs[0].fact.message_id

            async def show() -> float | None:
                if not self._line.receipts_lapse and not self._cursor.receipt:
                    self._cursor.receipt, self._outbox.changed = message_id, True
                    await self._outbox.save()  # so that a restart takes it down
                return await receipts.show_working(self._address, message_id)

            lasts = await self._line.call("receipt", self._address, show, optional=True)
            self._line.receipts_lapse = lasts is not None
            self._sign_due = self._clock.now() + (lasts - TICK if lasts else math.inf)

    async def _report(self, may_post: bool) -> None:
        state, cursor = self._session.state, self._cursor
        if not (turn := state.turn) or (message := _report(state, turn)) == self._shown:
            return
        if cursor.progress and cursor.progress_turn == turn.id:
            await self._outbox.edit(cursor.progress, message, optional=True)
        elif may_post and state.preferences.verbose != "off":
            async with self._outbox.lock:
                # Streaming text is progress enough, and nothing may overtake what is undelivered.
                if cursor.progress or self._outbox.previewing or cursor.seq != state.seq:
                    return
                cursor.progress = await self._outbox.post(message, optional="delete")
                cursor.progress_turn = turn.id
                await self._outbox.save()
        else:
            return
        self._shown = message

    async def _conclude(self, state: State) -> None:
        cursor, calls = self._cursor, list[Passage]()
        if state.preferences.verbose == "full" and state.past[-1:]:
            turn = state.past[-1]
            ours = turn.id == cursor.progress_turn and not state.turn
            calls += _calls(state.context.messages(turn.start)) if ours else ()
        if calls:
            with suppress(ChatError):
                await self._outbox.edit(cursor.progress, Outgoing(tuple(calls)))
        else:
            await self._outbox.delete(cursor.progress)
        cursor.progress, self._shown, self._outbox.changed = "", None, True


def _report(state: State, turn: Turn) -> Outgoing:
    messages = state.context.messages(turn.start)
    messages += [call.result for call in turn.calls if call.result]
    running = [call.request for call in turn.calls if call.stage == "started"]
    doing = "Thinking" if turn.request else shorten(activity(state), 100)
    document: Document = (_call_line("⏳", running[0]) if running else line(f"⏳ {doing}"),)
    done = sum(isinstance(message, ToolResult) for message in messages)
    counts = {"Tool calls done": done, "Messages waiting": len(state.queue)}
    if notes := " · ".join(f"{what}: {count}" for what, count in counts.items() if count):
        document += (Passage((Span(notes, italic=True),), tight=True),)
    if state.preferences.verbose == "full":
        document = (*_calls(messages), *document)
    return Outgoing(document, (cards.stop_button(state.session_id, turn.id),), silent=True)


def _calls(messages: Sequence[Message]) -> Document:
    results = {one.call_id: one.status for one in messages if isinstance(one, ToolResult)}
    calls = [call for one in messages if isinstance(one, AssistantMessage) for call in one.calls]
    done = [call for call in calls if call.id in results]
    more = [line(f"{len(done) - CALLS_LISTED} earlier calls", italic=True)]
    lines = (_call_line(MARKS.get(results[c.id], "✗"), c) for c in done[-CALLS_LISTED:])
    return (*(more if len(done) > CALLS_LISTED else ()), *lines)


def _call_line(mark: str, call: ToolCall) -> Passage:
    """The tool, and its first argument, which is what it acts on."""
    try:
        subject = str(next(iter(json.loads(call.arguments).values())))
    except (ValueError, AttributeError, StopIteration, RecursionError):
        subject = ""
    spans = (
        Span(f"{mark} {shorten(reveal(call.name), 30)} "),
        Span(shorten(reveal(subject[:200]), 60), code=True),
    )
    return Passage(spans if spans[1].text else spans[:1], tight=True)
