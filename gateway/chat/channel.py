"""A chat platform as a running channel: keeps it connected, and admits what it hears."""

import asyncio
import logging
from functools import lru_cache

from gateway import presses
from gateway.chat.catchup import CatchUp, Heard
from gateway.chat.delivery import Delivery
from gateway.chat.line import Line
from gateway.conversations import Conversations
from gateway.core import Core
from turngate.blocks import SetupError
from turngate.chat import ChatPlatform, Inbound
from turngate.clock import backoff
from turngate.principals import Principal, Role
from turngate.stores import StoreError
from turngate.tasks import Tasks

STABLE_SECONDS = 60  # a connection that lasted this long starts the backoff afresh
DRAIN_SECONDS = 1.5
STRANGERS_REMEMBERED = 1024

log = logging.getLogger(__name__)


class ChatChannel:
    """It is the platform's Inbox, and the gateway's Handle."""

    def __init__(
        self, core: Core, name: str, platform: ChatPlatform, pace: bool, heard: Heard
    ) -> None:
        self._core, self._name, self._platform = core, name, platform
        self._line = Line(name, platform, core.clock, pace)
        self._conversations = Conversations(core, name)
        self._delivery = Delivery(core, self._line, self._conversations, heard.first_start)
        self._catch_up = CatchUp(core, self._line, self._conversations, heard, self.receive)
        self._tasks = Tasks()
        self._note_stranger = lru_cache(STRANGERS_REMEMBERED)(self._log_stranger)

    @classmethod
    async def start(
        cls, core: Core, name: str, platform: ChatPlatform, pace: bool
    ) -> "ChatChannel":
        channel = cls(core, name, platform, pace, await Heard.load(core, name))
        await channel._delivery.resume()
        if history := channel._line.history:
            channel._tasks.spawn(channel._catch_up.run(history))
        return channel

    async def wait(self) -> None:
        await asyncio.shield(self._tasks.spawn(self._listen(), awaited=True))

    async def stop(self) -> None:
        await self._delivery.close(DRAIN_SECONDS)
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

    # The platform's inbox

    def connected(self, account: str) -> None:
        log.info("%s: connected as %s", self._name, account)
        self._line.ready.set()
        self._catch_up.connected()

    def disconnected(self) -> None:
        self._catch_up.disconnected()

    async def receive(self, message: Inbound) -> None:
        addressed = message.address.direct or message.mentioned
        if self._core.roles.of(message.sender) == Role.STRANGER:
            if addressed:
                self._note_stranger(self._core.clean(message.sender))
            return
        conversation = self._conversations.get(message.address.id)
        try:
            async with conversation.lock:
                binding = await conversation.binding()
                if addressed or (binding and binding.dedicated):
                    await self._delivery.accept(conversation, message)
        except StoreError:
            self._catch_up.missed_one()
            raise

    async def press(self, button_id: str, presser: Principal) -> str:
        return await presses.press(self._core, button_id, presser)

    def _log_stranger(self, who: Principal) -> None:
        log.warning(
            "%s: ignored %s, whose id is %s. To admit them, restart with --owner %s:%s, or add the"
            " id to `owners` or `allow` under [channels.%s].",
            *(self._name, who.name, who.id, self._name, who.id, self._name),
        )
