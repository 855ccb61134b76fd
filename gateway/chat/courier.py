"""Follows a session's log and shows it in one conversation, while there is more to come."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from gateway import presenter
from gateway.approvals.cards import typed_hint
from gateway.chat.enclosures import enclosure
from gateway.chat.line import Dropped, Line
from gateway.chat.outbox import Card, Outbox
from gateway.chat.progress import Progress
from gateway.core import Core
from gateway.text.literals import line, shorten
from gateway.text.parsing import parse
from gateway.text.splitting import split
from session.session import Session
from turngate import events as e
from turngate.channels import Shown
from turngate.chat import Address, ChatError, Outgoing, Preview
from turngate.markdown import Document, Span
from turngate.principals import Principal
from turngate.stores import StoreError
from turngate.tasks import Tasks

PREVIEW_INTERVAL = 1.0  # seconds
PREVIEW_CHARS = 8000  # of a longer draft, only the first message's worth is shown anyway
LONG_WORK = 30  # seconds after which the asker has probably looked away
MAX_MENTIONS = 4  # as many as fit the room that a split leaves
SMALL_DOCUMENT = 20_000  # characters; a larger one is split in a thread

log = logging.getLogger(__name__)


class Courier:
    def __init__(
        self, core: Core, session: Session, outbox: Outbox, line: Line, address: Address
    ) -> None:
        self._core, self._session, self._outbox = core, session, outbox
        self._weigh, self._direct, self._cursor = line.platform.weigh, address.direct, outbox.cursor
        self._channel = line.name
        self._progress = Progress(session, outbox, line, address, core.clock)
        self._previewed: Document = ()

    async def run(self, resumed_at: float, retire: Callable[[int], Awaitable[bool]]) -> None:
        """An earlier courier may have posted events older than `resumed_at` without a record."""
        following = self._session.follow(self._cursor.seq, PREVIEW_INTERVAL)
        async with aclosing(following) as items, Tasks() as tasks:
            tasks.spawn(self._progress.run())
            async for item in items:
                async with self._outbox.lock:
                    if isinstance(item, e.Event):
                        await self._deliver(item, repeats=item.ts < resumed_at)
                    elif isinstance(item, e.Draft):
                        with suppress(Dropped):
                            await self._preview(item.text)
                    else:
                        await self._progress.caught_up()
                        if item.idle and await retire(item.seq):
                            return
                        await self._outbox.save()

    async def _deliver(self, event: e.Event[e.Fact], repeats: bool) -> None:
        if isinstance(event.fact, e.TurnStarted):
            self._cursor.turn_started = event.ts
        ends_draft = isinstance(event.fact, e.ModelReplied | e.TurnEnded)
        try:
            if (shown := await presenter.show(event)) and shown.settles:
                await self._settle(shown)
            elif shown:
                await self._announce(event, shown, ends_draft, repeats)
        except StoreError:
            raise
        except Exception as error:
            if isinstance(error, ChatError) and error.kind != "rejected":
                raise
            # Its other parts are withheld too: a card that is not shown whole gets no buttons.
            log.exception("Event %d of session %s cannot be shown", event.seq, event.session_id)
            sorry = f"I had something to say here, but it could not be shown: {error}"
            await self._outbox.post(Outgoing((line(shorten(self._core.secrets.mask(sorry), 250)),)))
        if ends_draft:
            await self._drop_preview()
        self._cursor.seq, self._cursor.parts, self._cursor.upload = event.seq, 0, None

    async def _announce(
        self, event: e.Event[e.Fact], shown: Shown, ends_draft: bool, repeats: bool
    ) -> None:
        notifies = self._must_notify(event)
        if notifies:
            await self._drop_preview()  # an edit would not reach a phone
        parts = await self._split(await self._enclose(event, shown, repeats))
        for number in range(self._cursor.parts, len(parts)):
            is_last = number == len(parts) - 1
            mentions = self._concerned(event) if notifies and is_last else ()
            message = Outgoing(parts[number], shown.buttons if is_last else (), mentions)
            if is_last and (typable := _typable(event.fact)):
                message = replace(message, document=(*message.document, typed_hint(typable)))
            post_id = await self._send(message, ends_draft, repeats)
            self._cursor.parts = number + 1
            if is_last and shown.opens:
                brief, now = self._cursor.upload == "", self._core.clock.now()
                card = Card(shown.opens, post_id, event.seq, brief, bool(typable), now)
                self._cursor.cards.append(card)

    def _concerned(self, event: e.Event[e.Fact]) -> tuple[Principal, ...]:
        """The asker and any named approvers, where a message would not notify them anyway."""
        named = event.fact.terms.approvers if isinstance(event.fact, e.ApprovalRequested) else ()
        found = {event.principal.account: event.principal}
        for name in named:
            for account in self._core.setup.roles.accounts(name):
                found.setdefault(account, Principal.of(account, name))
        here = [
            one for one in found.values() if (one.issuer, one.kind) == (self._channel, "person")
        ]
        return () if self._direct else tuple(here[:MAX_MENTIONS])

    async def _enclose(self, event: e.Event[e.Fact], shown: Shown, repeats: bool) -> Document:
        """Send the file that goes with an event, if any, and return what is left to say."""
        cursor = self._cursor
        if not (enclosed := await enclosure(event, shown, self._core.store)):
            return shown.document
        if cursor.upload is None:
            try:
                await self._outbox.upload(enclosed.file, repeats=repeats)
                cursor.upload = ""
            except ChatError as error:
                log.warning("%s could not be sent: %s", enclosed.file.name, error)
                cursor.upload, self._outbox.changed = str(error) or error.kind, True
        if not cursor.upload:
            return enclosed.brief
        failure = line(shorten(f"⚠️ {enclosed.file.name} could not be sent: {cursor.upload}", 300))
        return (*shown.document, failure) if shown.file else shown.document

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
        return await self._outbox.post(message, repeats=repeats)

    def _must_notify(self, event: e.Event[e.Fact]) -> bool:
        match event.fact:
            case e.ApprovalRequested():
                return True
            case e.TurnEnded(ending="stopped"):
                return False
            case e.ModelReplied(message) if message.calls:
                return False
            case e.ModelReplied() | e.TurnEnded() | e.ToolFinished(direct=True):
                return event.ts - self._cursor.turn_started > LONG_WORK
        return False

    async def _settle(self, outcome: Shown) -> None:
        for card in [card for card in self._cursor.cards if card.approval_id == outcome.settles]:
            shown = await presenter.show(event := await self._session.event(card.seq))
            assert shown
            enclosed = await enclosure(event, shown, self._core.store) if card.brief else None
            *_, last = await self._split(enclosed.brief if enclosed else shown.document)
            try:
                await self._outbox.edit(card.post_id, Outgoing((*last, *outcome.document)))
            except ChatError as error:  # its buttons stay, and answer with the outcome
                log.warning("A card could not be updated: %s", error)
            self._cursor.cards.remove(card)
            self._cursor.settled_at, self._outbox.changed = self._core.clock.now(), True

    async def _preview(self, text: str) -> None:
        turn, text = self._session.state.turn, text[:PREVIEW_CHARS]
        part = next(split(await parse(text), self._weigh), ())
        if not (part and turn) or part == self._previewed:
            return
        if turn.asker.issuer != self._channel:  # as a hook is; a stream is addressed to a person
            return
        *before, last = part
        message = Outgoing((*before, replace(last, spans=(*last.spans, Span(" …")))))
        await self._outbox.preview(Preview(text, message, turn.asker))
        self._previewed = part

    async def _drop_preview(self) -> None:
        self._previewed, self._outbox.previewing = (), False
        if self._cursor.preview:
            await self._outbox.delete(self._cursor.preview)
            self._cursor.preview, self._outbox.changed = "", True

    async def _split(self, document: Document) -> list[Document]:
        parts = split(document, self._weigh)
        small = sum(len(passage.text) for passage in document) < SMALL_DOCUMENT
        return list(parts) if small else await asyncio.to_thread(list, parts)


def _typable(fact: e.Fact) -> str:
    """The approval of a card that a typed word can decide."""
    request = fact.request if isinstance(fact, e.CardCopied) else fact
    if isinstance(request, e.ApprovalRequested) and not request.choices:
        return request.approval_id
    return ""
