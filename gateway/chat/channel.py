"""A chat platform as a running channel: keeps it connected, and passes on what it hears."""

import asyncio
import hashlib
import logging
from dataclasses import replace

from gateway.approvals import presses
from gateway.chat.admission import Admission
from gateway.chat.catchup import CatchUp, Heard
from gateway.chat.delivery import Delivery
from gateway.chat.door import Door
from gateway.chat.line import Line
from gateway.chat.pacer import Pacer
from gateway.commands.table import MENU
from gateway.conversations import Conversations
from gateway.core import Core, Trigger
from gateway.text.speakers import clean
from turngate.blocks import SetupError
from turngate.chat import Address, Budget, ChatError, ChatPlatform, Commands, Inbound
from turngate.clock import backoff
from turngate.events import Fact
from turngate.principals import Principal
from turngate.stores import StoreError, Write
from turngate.tasks import Tasks

MENUS, BUDGETS = "menu", "budget"
STABLE_SECONDS = 60  # a connection that lasted this long starts the backoff afresh
DRAIN_SECONDS = 1.5

log = logging.getLogger(__name__)


class ChatChannel:
    """It is the platform's Inbox, and the gateway's Handle and Mailbox."""

    def __init__(self, core: Core, name: str, platform: ChatPlatform, heard: Heard) -> None:
        self.line = line = Line(name, platform, core.clock, core.setup.chats[name].pace)
        self._core, self._name, self._platform = core, name, platform
        conversations = Conversations(core, name)
        self._delivery = Delivery(core, line, conversations, heard.first_start)
        self._tasks = Tasks()
        self._door = Door(core, line)
        self._admission = Admission(core, line, conversations, self._delivery, self._door)
        self._catch_up = CatchUp(core, line, conversations, heard, self._receive)
        core.lines[name], core.mailboxes[name] = line, self

    @classmethod
    async def start(cls, core: Core, name: str, platform: ChatPlatform) -> "ChatChannel":
        channel = cls(core, name, platform, await Heard.load(core, name))
        await channel._delivery.resume()
        if history := channel.line.history:
            channel._tasks.spawn(channel._catch_up.run(history))
        return channel

    async def wait(self) -> None:
        await asyncio.shield(self._tasks.spawn(self._listen(), awaited=True))

    async def stop(self) -> None:
        await self._delivery.close(DRAIN_SECONDS if self.line.ready.is_set() else 0)
        await self._tasks.close()
        await self._platform.close()

    async def _listen(self) -> None:
        clock, failures = self._core.clock, 0
        while True:
            began, cause = clock.now(), "it was closed"
            try:
                await self._platform.listen(self)
            except SetupError:
                raise
            except Exception as error:  # noqa: BLE001  (whatever it was, the cure is the same)
                cause = str(error) or type(error).__name__
            finally:
                self.disconnected()
            failures = 1 if clock.now() - began > STABLE_SECONDS else failures + 1
            wait = backoff(failures)
            log.warning("%s: no connection (%s). Trying again in %g s.", self._name, cause, wait)
            await clock.sleep(wait)

    async def _offer_commands(self, platform: Commands, account: str) -> None:
        """Platforms limit how often a menu may be set, so it is set only when it has changed."""
        digest = hashlib.sha256(repr((account, MENU)).encode()).digest()
        if await self._core.store.record(MENUS, self._name) == digest:
            return
        try:
            await platform.register(MENU)
        except ChatError as error:
            log.warning("%s: the command menu could not be set: %s", self._name, error)
        else:
            await self._core.store.commit([Write(MENUS, self._name, digest)])

    async def direct(self, user_id: str) -> Address:
        if not (directs := self.line.directs):
            raise ChatError("this platform has no direct chats", "unreachable")
        return await self.line.call("lookup", Address(user_id), lambda: directs.direct(user_id))

    async def trigger(self, address: Address, trigger: Trigger) -> bool:
        return await self._delivery.trigger(address, trigger)

    async def tell(self, user_id: str, key: str, fact: Fact, principal: Principal) -> None:
        await self._delivery.tell(await self.direct(user_id), key, fact, principal)

    # The platform's inbox

    def connected(self, account: str) -> None:
        log.info("%s: connected as %s", self._name, account)
        self.line.online, self.line.connected_at = True, self._core.clock.now()
        self.line.ready.set()
        self._admission.overheard.missed_some()
        self._catch_up.connected()
        self._tasks.spawn(self._door.invite(account))
        if isinstance(self._platform, Commands):
            self._tasks.spawn(self._offer_commands(self._platform, account))

    def disconnected(self) -> None:
        self.line.online = False
        self._catch_up.disconnected()

    async def spend(self, budget: Budget) -> None:
        store, key = self._core.store, f"{self._name}/{budget.scope}"
        pacer = Pacer(self._core.clock, enabled=True)
        pacer.paid_at[budget.scope] = float(await store.record(BUDGETS, key) or 0)
        if not pacer.take_now([budget]):
            log.warning("%s: waiting, to stay inside the limit on %s", self._name, budget.scope)
            await pacer.take([budget])
        await store.commit([Write(BUDGETS, key, str(pacer.paid_at[budget.scope]).encode())])

    async def receive(self, message: Inbound) -> None:
        await self._catch_up.precede(message)
        await self._receive(message)

    async def _receive(self, message: Inbound) -> None:
        try:
            await self._admission.receive(replace(message, sender=self._own(message.sender)))
        except StoreError:
            self._catch_up.missed_one()
            raise

    async def press(self, button_id: str, presser: Principal) -> str:
        return await presses.press(self._core, button_id, self._own(presser))

    def _own(self, person: Principal) -> Principal:
        """Two accounts on one platform admit different people."""
        return clean(person if person.issuer == self._name else replace(person, issuer=self._name))
