"""Routing: binds each conversation to its session, and stores each message once."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from weakref import WeakValueDictionary

from gateway import commands
from gateway.core import Core
from session.codec import decode, encode
from session.session import Session
from session.transaction import Move, Origin, Transaction
from turngate.chat import Address, Inbound
from turngate.stores import Change, Conflict, Write

BINDINGS, INBOX, ACTIVE = "conversation", "inbox", "active"
WARM_CONVERSATIONS = 4096
HOUR = 3600


@dataclass(frozen=True, slots=True)
class Binding:
    session_id: str  # it may since have been taken over; the harness finds the successor
    address: Address
    dedicated: bool
    hour: int  # of its latest message, counted from the epoch


class Conversation:
    """Hold `lock` around every use. It is fair, so messages are stored in the order they came."""

    def __init__(self, core: Core, channel: str, conversation_id: str) -> None:
        self.lock = asyncio.Lock()
        self.key = f"{channel}/{conversation_id}"
        self._core, self._channel = core, channel
        self._binding: Binding | None = None
        self._loaded = False
        self._latest_id = ""

    async def binding(self) -> Binding | None:
        if not self._loaded:
            data = await self._core.store.record(BINDINGS, self.key)
            self._binding, self._loaded = decode(Binding, data) if data else None, True
        return self._binding

    async def session(self, address: Address) -> Session:
        """The bound session, begun if there is none."""
        if binding := await self.binding():
            return await self._core.harness.open(binding.session_id)
        return await self._submit(address, Transaction.begin, Origin(self._channel, self.key))

    async def has_seen(self, message: Inbound) -> bool:
        return await self._core.store.record(INBOX, f"{self.key}/{message.id}") is not None

    async def accept(self, message: Inbound, also: Sequence[Change] = ()) -> Session | None:
        """Commit the message together with `also`. Returns None for a repeat."""
        if message.id == self._latest_id:  # the commonest repeat costs no trip to the store
            return None
        core, key = self._core, f"{self.key}/{message.id}"
        sender = core.clean(message.sender)
        speaker = "" if message.address.direct else sender.name
        text = core.secrets.mask(message.text).strip()
        said = commands.Said(text, core.roles.of(sender), speaker, message.sent_at, core.patience)
        try:
            session = await self._submit(
                message.address,
                lambda tx: commands.interpret(tx, said),
                Origin(self._channel, key, sender),
                [Write(INBOX, key, b"", expected=None), *also],
                message.dedicated,
            )
        except Conflict:
            if await self.has_seen(message):
                return None
            raise
        self._latest_id = message.id
        return session

    async def _submit(
        self,
        address: Address,
        move: Move,
        origin: Origin,
        also: Sequence[Change] = (),
        dedicated: bool = False,
    ) -> Session:
        harness, hour = self._core.harness, int(self._core.clock.now() // HOUR)
        if old := await self.binding():
            session = await harness.open(old.session_id)
            new = replace(old, session_id=session.id, hour=hour)
        else:
            session = harness.create()
            new = Binding(session.id, address, dedicated, hour)
        if new != old:
            stale = [Write(ACTIVE, self._active_key(old), None)] if old else []
            fresh = Write(ACTIVE, self._active_key(new), encode(new.address))
            also = [*also, Write(BINDINGS, self.key, encode(new)), *stale, fresh]
        self._loaded = False  # if we are cancelled now, the commit may or may not land
        await session.submit(move, origin, also)
        self._binding, self._loaded = new, True
        return session

    def _active_key(self, binding: Binding) -> str:
        day, hour = divmod(binding.hour, 24)
        return f"{self._channel}/{day}/{hour:02}/{binding.address.id}"


class Conversations:
    """One channel's conversations: one object for each that is in use, and the latest others."""

    def __init__(self, core: Core, channel: str) -> None:
        self._core, self._channel = core, channel
        self._live: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
        self.get = lru_cache(WARM_CONVERSATIONS)(self._get)

    def _get(self, conversation_id: str) -> Conversation:
        new = Conversation(self._core, self._channel, conversation_id)
        return self._live.setdefault(conversation_id, new)

    async def recent(self, days: int) -> AsyncIterator[Address]:
        """Those with a message in the last so many days, the latest first."""
        today = int(self._core.clock.now() // HOUR) // 24
        for day in range(today, today - days - 1, -1):
            found = await self._core.store.records(ACTIVE, f"{self._channel}/{day}/")
            for data in reversed(found.values()):
                yield decode(Address, data)
