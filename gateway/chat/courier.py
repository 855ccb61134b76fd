"""Follows a session's log and shows it in one conversation, while there is more to come."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from gateway import presenter
from gateway.chat.line import Dropped
from gateway.chat.outbox import Card, Outbox
from gateway.text.literals import line
from gateway.text.parsing import parse
from gateway.text.splitting import Weigh, split
from session.session import Session
from turngate import events as e
from turngate.channels import Shown
from turngate.chat import ChatError, Outgoing
from turngate.clock import Clock
from turngate.markdown import Document, Span

PREVIEW_INTERVAL = 1.0  # seconds
PREVIEW_CHARS = 8000  # of a longer draft, only the first message's worth is shown anyway
LONG_WORK = 30  # seconds after which the asker has probably looked away
SMALL_DOCUMENT = 20_000  # characters; a larger one is split in a thread

log = logging.getLogger(__name__)


class Courier:
    def __init__(
        self, session: Session, outbox: Outbox, weigh: Weigh, clock: Clock, direct: bool
    ) -> None:
        self._session, self._outbox, self._weigh = session, outbox, weigh
        self._clock, self._direct = clock, direct
        self._cursor = outbox.cursor
        self._previewed: Document = ()

    async def run(self, resumed_at: float, retire: Callable[[int], Awaitable[bool]]) -> None:
        """An earlier courier may have posted events older than `resumed_at` without a record."""
        following = self._session.follow(self._cursor.seq, PREVIEW_INTERVAL)
        async with aclosing(following) as items:
            async for item in items:
                match item:
                    case e.Event():
                        await self._deliver(item, repeats=item.ts < resumed_at)
                        self._cursor.seq, self._cursor.parts = item.seq, 0
                    case e.Draft(text):
                        with suppress(Dropped):
                            await self._preview(text)
                    case e.CaughtUp(seq, idle=True) if await retire(seq):
                        return
                    case e.CaughtUp():
                        await self._outbox.save()

    async def _deliver(self, event: e.Event[e.Fact], repeats: bool) -> None:
        if isinstance(event.fact, e.TurnStarted):
            self._cursor.turn_started = event.ts
        ends_draft = isinstance(event.fact, e.ModelReplied | e.TurnEnded)
        shown = await presenter.show(event)
        if shown and shown.settles:
            await self._settle(shown)
        elif shown:
            await self._announce(event, shown, ends_draft, repeats)
        if ends_draft:
            await self._drop_preview()

    async def _announce(
        self, event: e.Event[e.Fact], shown: Shown, ends_draft: bool, repeats: bool
    ) -> None:
        notifies = self._must_notify(event)
        if notifies:
            await self._drop_preview()  # an edit would not reach a phone
        parts = await self._split(shown.document)
        for number in range(self._cursor.parts, len(parts)):
            is_last = number == len(parts) - 1
            mention = event.principal if notifies and is_last and not self._direct else None
            message = Outgoing(parts[number], shown.buttons if is_last else (), mention)
            try:
                post_id = await self._send(message, ends_draft, repeats)
            except ChatError as error:
                if error.kind != "rejected":
                    raise
                # The rest is withheld too: a card that is not shown whole must not get its buttons.
                log.error(
                    "Event %d of session %s was rejected: %s", event.seq, event.session_id, error
                )
                sorry = line(
                    f"I had something to say here, but the platform refused it: {error}"[:250]
                )
                await self._outbox.post(Outgoing((sorry,)), self._clock.now())
                return
            self._cursor.parts = number + 1
            if is_last and shown.opens:
                self._cursor.cards.append(Card(shown.opens, post_id, event.seq))

    async def _send(self, message: Outgoing, ends_draft: bool, repeats: bool) -> str:
        try:
            return await self._place(message, ends_draft, repeats)
        except ChatError as error:
            if error.kind != "rejected":
                raise
            log.warning("A message was rejected, and is sent again unstyled: %s", error)
        plain = tuple(replace(p, spans=(Span(p.text),), language="") for p in message.document)
        return await self._place(replace(message, document=plain), False, repeats)

    async def _place(self, message: Outgoing, ends_draft: bool, repeats: bool) -> str:
        if ends_draft and (preview := self._cursor.preview):
            placed = await self._outbox.edit(preview, message)
            self._cursor.preview, self._outbox.changed = "", True
            if placed:
                return preview
        return await self._outbox.post(message, self._clock.now(), repeats=repeats)

    def _must_notify(self, event: e.Event[e.Fact]) -> bool:
        match event.fact:
            case e.ApprovalRequested():
                return True
            case e.TurnEnded(ending="stopped"):
                return False
            case e.ModelReplied(message) if message.calls:
                return False
            case e.ModelReplied() | e.TurnEnded() | e.ToolFinished():
                return event.ts - self._cursor.turn_started > LONG_WORK
        return False

    async def _settle(self, outcome: Shown) -> None:
        for card in [card for card in self._cursor.cards if card.approval_id == outcome.settles]:
            shown = await presenter.show(await self._session.event(card.seq))
            assert shown
            settled = Outgoing((*(await self._split(shown.document))[-1], *outcome.document))
            try:
                await self._outbox.edit(card.post_id, settled)
            except ChatError as error:  # its buttons stay, and answer with the outcome
                log.warning("A card could not be updated: %s", error)
            self._cursor.cards.remove(card)
            self._outbox.changed = True

    async def _preview(self, text: str) -> None:
        part = next(split(await parse(text[:PREVIEW_CHARS]), self._weigh), ())
        if not part or part == self._previewed:
            return
        *before, last = part
        message = Outgoing((*before, replace(last, spans=(*last.spans, Span(" …")))))
        if self._cursor.preview:
            await self._outbox.edit(self._cursor.preview, message, optional=True)
        else:
            self._cursor.preview = await self._outbox.post(
                message, self._clock.now(), optional=True
            )
            await self._outbox.save()
        self._previewed = part

    async def _drop_preview(self) -> None:
        self._previewed = ()
        if self._cursor.preview:
            await self._outbox.delete(self._cursor.preview)
            self._cursor.preview, self._outbox.changed = "", True

    async def _split(self, document: Document) -> list[Document]:
        parts = split(document, self._weigh)
        small = sum(len(passage.text) for passage in document) < SMALL_DOCUMENT
        return list(parts) if small else await asyncio.to_thread(list, parts)
