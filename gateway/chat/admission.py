"""Decides which of a platform's messages are for the bot, and with what context."""

import logging
from dataclasses import replace
from functools import lru_cache

from gateway import people
from gateway.approvals import typed
from gateway.chat.delivery import Delivery
from gateway.chat.door import Door
from gateway.chat.line import Line
from gateway.chat.overheard import Overheard, Room
from gateway.chat.pacer import Pacer
from gateway.commands.said import Said
from gateway.conversations import Binding, Conversation, Conversations
from gateway.core import Core
from turngate.chat import Budget, Inbound
from turngate.events import Needs
from turngate.principals import Principal, Role
from turngate.stores import StoreError

STRANGERS_REMEMBERED = 1024
# Messages a second, and in a burst. A guest's count in all conversations together.
MEMBER_RATE, GUEST_RATE = (1, 60), (1 / 6, 20)
WARNING_SECONDS = 10
BROKEN = "I could not take that message. The gateway's log has the cause."
OWNER = "You are now my owner. Write to me, or send `/help`."
FLOODED = (
    "You are writing faster than I take messages. I dropped that one, and will drop more without"
    f" saying so for {WARNING_SECONDS} seconds. Wait a minute, then send them again."
)

log = logging.getLogger(__name__)


class Admission:
    def __init__(
        self, core: Core, line: Line, conversations: Conversations, delivery: Delivery, door: Door
    ) -> None:
        self.overheard = Overheard()
        self._core, self._line, self._door = core, line, door
        self._conversations, self._delivery = conversations, delivery
        self._floods = Pacer(core.clock, core.setup.chats[line.name].pace)
        self._note_stranger = lru_cache(STRANGERS_REMEMBERED)(self._log_stranger)

    async def receive(self, message: Inbound) -> None:
        address = message.address
        if message.opening and not (address.direct or message.mentioned) and self._line.history:
            return  # as most of a channel is; it can be fetched if its thread ever calls us in
        conversation = self._conversations.get(address.id)
        async with conversation.lock:
            if conversation.is_latest(message):
                return
            if said := await self._admit(conversation, message):
                await self._take(conversation, said)
            else:
                self.overheard.note(message)

    async def _take(self, conversation: Conversation, said: Said) -> None:
        try:
            if said.message.edited:
                await conversation.accept(said)
            elif await self._delivery.accept(conversation, said) and not said.is_aside:
                self.overheard.answered(said.message)
        except StoreError:
            raise
        except Exception:  # as with a damaged session: every redelivery would fail too
            log.exception("A message in %s cannot be taken", conversation.key)
            self._core.errands.spawn(self._line.aside(said.message.address, BROKEN))

    async def _admit(self, conversation: Conversation, message: Inbound) -> Said | None:
        core, sender, binding = self._core, message.sender, await conversation.binding()
        if sender.kind != "person" or not await self._is_for_us(message, binding):
            return None
        if message.address.direct and await self._door.claims_ownership(message):
            return replace(Said.of(core, replace(message, text=""), Role.OWNER), reply=OWNER)
        if not (role := await people.role(core, sender, at=message.sent_at)):
            self._note_stranger(sender)
            if message.address.direct and not message.edited:
                await self._door.knock(message)
            return None
        if message.edited:
            return Said.of(core, message, role) if binding else None
        said = self._said(message, role, binding)
        if (reply := self._refusal(said)) is None and typed.may_be_one(said.message):
            if await conversation.has_seen(message):
                return None
            reply = await typed.decide(
                core, said.message, await self._delivery.cursor(conversation)
            )
        return said if reply is None else replace(said, reply=reply)

    async def _is_for_us(self, message: Inbound, binding: Binding | None) -> bool:
        if message.address.direct or message.mentioned:
            return True
        if not binding:
            return False
        if message.album and message.album == self.overheard.room(message.address.id).album:
            return True
        session = await self._core.harness.open(binding.session_id)
        chosen = session.state.preferences
        if not chosen.listen:
            return binding.dedicated
        return chosen.listen == "all" and message.sent_at >= chosen.listen_since

    def _said(self, message: Inbound, role: Role, binding: Binding | None) -> Said:
        shared, sender = not message.address.direct, message.sender
        room = self.overheard.room(message.address.id) if shared else Room(whole=True)
        must_read = not (room.whole or message.opening) and self._line.history is not None
        needs = Needs(
            message.attachments,
            album=bool(message.album),
            remarks_since=(binding.heard_at if binding else 0) if must_read else None,
            name=shared and sender.name == sender.id and self._line.names is not None,
        )
        overheard = [] if must_read else [*room.remarks.values()]
        return Said.of(self._core, message, role, overheard, None if needs == Needs() else needs)

    def _refusal(self, said: Said) -> str | None:
        who = said.message.sender.id
        here = f"{who}/{said.message.address.id}"
        rate = Budget(who, *GUEST_RATE) if said.role == Role.GUEST else Budget(here, *MEMBER_RATE)
        is_backlog = said.message.sent_at < self._line.connected_at - 1  # times come rounded down
        if is_backlog or self._floods.take_now([rate]):
            return None
        warning = Budget(f"warning/{rate.scope}", 1 / WARNING_SECONDS, 1)
        return FLOODED if self._floods.take_now([warning]) else ""

    def _log_stranger(self, who: Principal) -> None:
        log.warning("Ignored %s (%s), who is not admitted.", who.name, who.account)
