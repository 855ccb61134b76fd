"""Keeps a courier at work in each conversation that has something undelivered.

A mark says which those are. It is committed with the message that starts the work, and removed
only when the session is idle and all of it is shown, so a restart reads nothing else.
"""

import asyncio
import logging
from itertools import count
from weakref import WeakKeyDictionary

from gateway.chat.courier import Courier
from gateway.chat.line import Line
from gateway.chat.outbox import Cursor, Outbox, stored_cursor
from gateway.commands.said import Said
from gateway.conversations import Conversation, Conversations
from gateway.core import Core, Trigger
from turngate.chat import Address, ChatError
from turngate.clock import backoff
from turngate.events import Fact
from turngate.principals import Principal
from turngate.stores import StoreError, Write
from turngate.tasks import Tasks

UNDELIVERED = "undelivered"

log = logging.getLogger(__name__)


class Delivery:
    def __init__(
        self, core: Core, line: Line, conversations: Conversations, first_start: float
    ) -> None:
        self._core, self._line, self._conversations = core, line, conversations
        self._first_start = first_start
        self._tasks = Tasks()
        self._couriers: dict[Conversation, asyncio.Task[None]] = {}
        self._cursors: WeakKeyDictionary[Conversation, Cursor] = WeakKeyDictionary()

    async def resume(self) -> None:
        prefix = f"{self._line.name}/"
        for key in await self._core.store.records(UNDELIVERED, prefix):
            self._dispatch(self._conversations.get(key.removeprefix(prefix)), resumed=True)

    async def accept(self, conversation: Conversation, said: Said) -> bool:
        """Store a message and see to its answer. The caller holds the conversation's lock."""
        return self._wake(conversation, await conversation.accept(said, [_mark(conversation)]))

    async def tell(self, address: Address, key: str, fact: Fact, by: Principal) -> None:
        conversation = self._conversations.get(address.id)
        async with conversation.lock:
            is_new = await conversation.tell(address, key, fact, by, [_mark(conversation)])
            self._wake(conversation, is_new)

    async def trigger(self, address: Address, trigger: Trigger) -> bool:
        conversation = self._conversations.get(address.id)
        async with conversation.lock:
            is_new = await conversation.trigger(address, trigger, [_mark(conversation)])
            return self._wake(conversation, is_new)

    async def cursor(self, conversation: Conversation) -> Cursor:
        return self._cursors.get(conversation) or await stored_cursor(self._core, conversation.key)

    def _wake(self, conversation: Conversation, is_new: bool) -> bool:
        if is_new and conversation not in self._couriers:
            self._dispatch(conversation, resumed=False)
        return is_new

    async def close(self, grace: float) -> None:
        if self._couriers:
            await asyncio.wait(self._couriers.values(), timeout=grace)
        await self._tasks.close()

    def _dispatch(self, conversation: Conversation, resumed: bool) -> None:
        self._couriers[conversation] = self._tasks.spawn(self._serve(conversation, resumed))

    async def _serve(self, conversation: Conversation, resumed: bool) -> None:
        try:
            for failures in count(1):
                try:
                    return await self._deliver(conversation, resumed or failures > 1)
                except StoreError as error:
                    log.error("Delivery to %s waits for the store: %s", conversation.key, error)
                    await self._core.clock.sleep(backoff(failures))
        except ChatError as error:
            log.error(
                "Cannot post in %s: %s. What is due there is kept, and tried again after its next"
                " message or a restart.",
                *(conversation.key, error),
            )
        finally:
            if self._couriers.get(conversation) is asyncio.current_task():
                del self._couriers[conversation]

    async def _deliver(self, conversation: Conversation, resumed: bool) -> None:
        core, now = self._core, self._core.clock.now()
        async with conversation.lock:
            binding = await conversation.binding()
            assert binding, "the mark is committed with the binding"
            session = await conversation.session(binding.address)
        key, address = conversation.key, binding.address
        outbox = await Outbox.open(core, self._line, address, self._first_start)
        self._cursors[conversation] = outbox.cursor
        if resumed:
            outbox.in_doubt_since = (await session.event(outbox.cursor.seq or 1)).ts

        async def retire(seq: int) -> bool:
            async with conversation.lock:  # so that no new message's mark is removed
                if session.state.seq != seq:
                    return False
                await outbox.save(Write(UNDELIVERED, key, None))
                del self._couriers[conversation]
                return True

        courier = Courier(core, session, outbox, self._line, address)
        await courier.run(now if resumed else 0, retire)


def _mark(conversation: Conversation) -> Write:
    return Write(UNDELIVERED, conversation.key, b"")
