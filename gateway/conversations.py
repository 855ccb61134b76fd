"""Routing: binds each conversation to its session, and stores each message once."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from weakref import WeakValueDictionary

from gateway.commands import intake
from gateway.commands.said import Said
from gateway.core import Core, Trigger
from session import steps
from session.codec import decode, encode
from session.session import Session
from session.transaction import Move, Origin, Transaction
from turngate.chat import Address, Inbound
from turngate.events import Fact
from turngate.principals import Principal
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
    heard_at: float = 0  # in a shared room, when the latest message for the bot was sent


class Conversation:
    """Hold `lock` around every use. It is fair, so messages are stored in the order they came."""

    def __init__(self, core: Core, channel: str, conversation_id: str) -> None:
        self.lock = asyncio.Lock()
        self.key = f"{channel}/{conversation_id}"
        self._core, self._channel = core, channel
        self._binding: Binding | None = None
        self._loaded = False
        self._latest_key = ""

    async def binding(self) -> Binding | None:
        if not self._loaded:
            data = await self._core.store.record(BINDINGS, self.key)
            self._binding, self._loaded = decode(Binding, data) if data else None, True
        return self._binding

    async def session(self, address: Address) -> Session:
        """The bound session, begun if there is none."""
        session, binding = await self._open(address)
        if not session.last_seq:
            await self._submit(session, binding, Transaction.begin, Origin(self._channel, self.key))
        return session

    async def is_bound(self) -> bool:
        async with self.lock:
            return await self.binding() is not None

    async def has_seen(self, message: Inbound) -> bool:
        return await self._core.store.record(INBOX, self._key_of(message)) is not None

    def is_latest(self, message: Inbound) -> bool:
        """Spots the commonest repeat with no trip to the store."""
        return self._key_of(message) == self._latest_key

    async def accept(self, said: Said, also: Sequence[Change] = ()) -> bool:
        """Commit a message together with `also`. Returns False for a repeat."""
        message, key = said.message, self._key_of(said.message)
        session, binding = await self._open(message.address, message.dedicated)
        if message.address.direct and not binding.address.direct:  # a trigger had to guess
            binding = replace(binding, address=message.address)
        if not (message.address.direct or message.edited):
            binding = replace(binding, heard_at=max(binding.heard_at, message.sent_at))
        move = await intake.plan(self._core, session, said)
        origin = Origin(self._channel, key, message.sender)
        return await self._once(session, binding, move, origin, also)

    async def tell(
        self, address: Address, key: str, fact: Fact, by: Principal, also: Sequence[Change] = ()
    ) -> bool:
        """Like `accept`, for a fact that comes from elsewhere in the gateway."""
        origin = Origin("relay", f"{self.key}/{key}", by)
        return await self._once(*await self._open(address), lambda tx: tx.add(fact), origin, also)

    async def trigger(
        self, address: Address, trigger: Trigger, also: Sequence[Change] = ()
    ) -> bool:
        """Like `accept`. `address` counts only if the conversation is new."""
        session, binding = await self._open(address)

        def move(tx: Transaction) -> None:
            tx.begin()
            tx.prefer(agent=self._core.setup.routes.agent(self._channel, binding.address))
            fact = replace(trigger.fact, address=binding.address)
            steps.trigger(tx, fact, stacks=trigger.stacks)

        origin = Origin(self._channel, f"{self.key}/{trigger.key}", trigger.sender)
        return await self._once(session, binding, move, origin, [*trigger.also, *also])

    async def _once(
        self, session: Session, binding: Binding, move: Move, origin: Origin, also: Sequence[Change]
    ) -> bool:
        first = Write(INBOX, origin.cause, b"", expected=None)
        try:
            await self._submit(session, binding, move, origin, [first, *also])
        except Conflict:
            if await self._core.store.record(INBOX, origin.cause) is None:
                raise
            return False
        self._latest_key = origin.cause
        return True

    def _key_of(self, message: Inbound) -> str:
        """An edit is safe to repeat, and may well bring back an earlier text."""
        version = f"/{self._core.clock.now()}" if message.edited else ""
        return f"{self.key}/{message.id}{version}"

    async def _open(self, address: Address, dedicated: bool = False) -> tuple[Session, Binding]:
        """The session, and the binding as it should be stored with the next message."""
        core, hour = self._core, int(self._core.clock.now() // HOUR)
        if binding := await self.binding():
            session = await core.harness.open(binding.session_id)
            return session, replace(binding, session_id=session.id, hour=hour)
        session = core.harness.create(core.setup.routes.agent(self._channel, address))
        return session, Binding(session.id, address, dedicated, hour)

    async def _submit(
        self,
        session: Session,
        new: Binding,
        move: Move,
        origin: Origin,
        also: Sequence[Change] = (),
    ) -> None:
        changes, old = [*also], self._binding
        if new != old:
            changes.append(Write(BINDINGS, self.key, encode(new)))
        if not old or old.hour != new.hour:
            changes += [Write(ACTIVE, self._active_key(old), None)] if old else []
            changes.append(Write(ACTIVE, self._active_key(new), encode(new.address)))
        self._loaded = False  # if we are cancelled now, the commit may or may not land
        await session.submit(move, origin, changes)
        self._binding, self._loaded = new, True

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
