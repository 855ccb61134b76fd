"""What every channel of a running gateway shares."""

from typing import Protocol

from gateway.chat.line import Line
from gateway.services import Service
from gateway.setup import Launch, Setup
from session.harness import Harness
from turngate.chat import ChatError
from turngate.events import Fact
from turngate.principals import Principal
from turngate.stores import Store
from turngate.tasks import Tasks


class Mailbox(Protocol):
    async def tell(self, user_id: str, key: str, fact: Fact, principal: Principal) -> None:
        """Add a fact to the session of someone's direct chat, once for each key."""


class Core:
    harness: Harness  # once the gateway has started

    def __init__(self, store: Store, setup: Setup, launch: Launch) -> None:
        self.store, self.launch = store, launch
        self.setup = setup  # read it afresh each time, since a reload replaces it
        self.secrets, self.clock = setup.config.reader.secrets, launch.clock
        self.errands = Tasks()  # that nobody waits for
        self.lines: dict[str, Line] = {}  # by channel, like the next
        self.mailboxes: dict[str, Mailbox] = {}
        self.services: dict[str, Service] = {}  # those that are running

    async def tell(self, account: str, key: str, fact: Fact, principal: Principal) -> None:
        channel, _, user_id = account.partition(":")
        if channel not in self.mailboxes:
            raise ChatError(f"the channel {channel} is not running", "unreachable")
        await self.mailboxes[channel].tell(user_id, key, fact, principal)
