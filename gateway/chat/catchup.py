"""Fetches what people wrote while the bot was away, on platforms that do not send it again.

One stored time says up to when everything has been heard. It moves only while the bot is connected
and no gap is left, so a crash in the middle of a catch-up loses nothing.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from gateway import people
from gateway.chat.line import Line
from gateway.conversations import Conversations
from gateway.core import Core
from session.codec import decode, encode
from turngate.chat import Address, ChatError, History, Inbound
from turngate.principals import Role
from turngate.stores import StoreError, Write

T = TypeVar("T")

HEARD = "heard"
WINDOW = 7 * 24 * 3600  # seconds; older messages are left alone
ACTIVE_DAYS = 30  # conversations that were quiet for longer are not read one by one
OVERLAP = 300  # seconds read twice: a dead socket is noticed late, and clocks differ
PRECEDE_SECONDS = 2  # for which a live message waits; Slack wants it acknowledged within three
MARK_INTERVAL = 60
RETRY_INTERVAL = 15

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Heard:
    first_start: float
    until: float

    @classmethod
    async def load(cls, core: Core, channel: str) -> "Heard":
        if data := await core.store.record(HEARD, channel):
            return decode(cls, data)
        heard = cls(now := core.clock.now(), now)
        await heard.save(core, channel)
        return heard

    async def save(self, core: Core, channel: str) -> None:
        await core.store.commit([Write(HEARD, channel, encode(self))])


class CatchUp:
    def __init__(
        self,
        core: Core,
        line: Line,
        conversations: Conversations,
        heard: Heard,
        receive: Callable[[Inbound], Awaitable[None]],
    ) -> None:
        self._core, self._line, self._conversations = core, line, conversations
        self._heard, self._receive = heard, receive
        self._online = False
        self._gap = asyncio.Event()
        self._behind = False  # from a new connection until all that it missed has been read
        self._first: dict[str, asyncio.Lock] = {}  # by conversation, where one spoke meanwhile

    def connected(self) -> None:
        self._online = self._behind = True
        self._first = {}
        self._gap.set()

    def disconnected(self) -> None:
        self._online = False

    def missed_one(self) -> None:
        self._gap.set()

    async def precede(self, message: Inbound) -> None:
        """Take what was missed in this conversation first, or an old `/stop` could end new work."""
        address, history = message.address, self._line.history
        is_new = message.opening and not address.direct
        if is_new or not (history and (self._behind or address.id in self._first)):
            return
        is_first = address.id not in self._first
        async with self._first.setdefault(address.id, asyncio.Lock()):  # which keeps their order
            if is_first and await self._conversations.get(address.id).is_bound():
                read = partial(history.missed, address, self._since())
                try:
                    async with asyncio.timeout(PRECEDE_SECONDS):
                        missed = await self._line.call("history", address, read)
                except (ChatError, TimeoutError):  # better out of order than late
                    return
                await self._take([one for one in missed if one.sent_at < message.sent_at])

    async def run(self, history: History) -> None:
        while True:
            try:
                await self._watch(history)
            except StoreError as error:
                log.warning("%s: catching up failed, and will go on: %s", self._line.name, error)
                self._gap.set()
                await self._core.clock.sleep(RETRY_INTERVAL)

    async def _watch(self, history: History) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(MARK_INTERVAL):
                await self._gap.wait()
        if self._gap.is_set():
            self._gap.clear()
            await self._close_gap(history)
            self._behind = self._gap.is_set()
        if self._online and not self._gap.is_set():
            self._heard = Heard(self._heard.first_start, self._core.clock.now())
            await self._heard.save(self._core, self._line.name)

    def _since(self) -> float:
        heard = self._heard
        return max(heard.first_start, heard.until - OVERLAP, self._core.clock.now() - WINDOW)

    async def _close_gap(self, history: History) -> None:
        since = self._since()
        prefix, read = f"{self._line.name}:", set()
        admitted = await people.accounts(self._core, Role.GUEST)
        ids = [one.removeprefix(prefix) for one in admitted if one.startswith(prefix)]
        async for address in self._conversations.recent(ACTIVE_DAYS):
            read.add(address.id)
            await self._read(history, address, since)
        for address in await self._fetch(Address(""), lambda: history.rooms(since, ids)):
            if address.id not in read:
                await self._read(history, address, since)

    async def _read(self, history: History, address: Address, since: float) -> None:
        await self._take(await self._fetch(address, lambda: history.missed(address, since)))

    async def _take(self, missed: Sequence[Inbound]) -> None:
        for message in missed:
            if not await self._conversations.get(message.address.id).has_seen(message):
                await self._receive(message)

    async def _fetch(
        self, address: Address, fetch: Callable[[], Awaitable[Sequence[T]]]
    ) -> Sequence[T]:
        """One place that is closed to the bot does not hold up the others."""
        try:
            return await self._line.call("history", address, fetch, background=True)
        except ChatError as error:
            log.info("%s: cannot read the history of %r: %s", self._line.name, address.id, error)
            return ()
