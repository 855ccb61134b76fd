"""The gateway, as a channel that shows the log itself sees it."""

from gateway import presenter
from gateway.approvals import presses
from gateway.commands.said import Said
from gateway.conversations import Conversations
from gateway.core import Core, Trigger
from gateway.text.parsing import parse
from session.session import Session
from turngate.channels import Shown
from turngate.chat import Address, Inbound
from turngate.events import Event, Fact
from turngate.markdown import Document
from turngate.principals import Principal, Role


class Host:
    def __init__(self, core: Core, channel: str) -> None:
        self.records = core.store
        self._core = core
        self._conversations = Conversations(core, channel)

    def announce(self, text: str) -> None:
        self._core.launch.announce(text)

    async def session(self, conversation_id: str) -> Session:
        conversation = self._conversations.get(conversation_id)
        async with conversation.lock:
            return await conversation.session(Address(conversation_id, direct=True))

    async def receive(self, message: Inbound) -> None:
        conversation = self._conversations.get(message.address.id)
        async with conversation.lock:
            await conversation.accept(Said.of(self._core, message, Role.OWNER))

    async def direct(self, user_id: str) -> Address:
        """A person's conversation on such a channel has their id."""
        return Address(user_id, direct=True)

    async def trigger(self, address: Address, trigger: Trigger) -> bool:
        conversation = self._conversations.get(address.id)
        async with conversation.lock:
            return await conversation.trigger(await self.direct(address.id), trigger)

    async def tell(self, user_id: str, key: str, fact: Fact, principal: Principal) -> None:
        conversation = self._conversations.get(user_id)
        async with conversation.lock:
            await conversation.tell(await self.direct(user_id), key, fact, principal)

    async def press(self, button_id: str, presser: Principal) -> str:
        return await presses.press(self._core, button_id, presser)

    async def show(self, event: Event[Fact]) -> Shown | None:
        return await presenter.show(event)

    async def blob(self, digest: str) -> bytes | None:
        return await self._core.store.blob(digest)

    async def parse(self, markdown: str) -> Document:
        return await parse(markdown)
