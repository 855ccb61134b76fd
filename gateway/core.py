"""What every channel of a running gateway shares."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from gateway.chat.line import Line
from gateway.services import Service
from gateway.setup import Launch, Setup
from session.harness import Harness
from turngate.chat import Address, ChatError
from turngate.events import Fact, InputReceived
from turngate.principals import Principal
from turngate.stores import Change, Store
from turngate.tasks import Tasks

RESTART_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Trigger:
    """An input that nobody typed."""

    key: str  # it is stored once under this
    fact: InputReceived
    sender: Principal
    also: Sequence[Change] = ()  # committed with it
    stacks: bool = True  # it may wait behind an earlier one of the same hook or schedule


class Mailbox(Protocol):
    async def direct(self, user_id: str) -> Address:
        """Where someone's direct chat is."""

    async def trigger(self, address: Address, trigger: Trigger) -> bool:
        """Store it and see to its answer. Returns False for a repeat, and may raise Backlog."""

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
        self.rescheduled = asyncio.Event()  # set when a schedule is made

    def mailbox(self, channel: str) -> Mailbox:
        if channel not in self.mailboxes:
            raise ChatError(f"the channel {channel} is not running", "unreachable")
        return self.mailboxes[channel]

    async def tell(self, account: str, key: str, fact: Fact, principal: Principal) -> None:
        channel, _, user_id = account.partition(":")
        while channel in self.setup.channels and channel not in self.mailboxes:
            await self.clock.sleep(RESTART_SECONDS)  # as in a reload
        await self.mailbox(channel).tell(user_id, key, fact, principal)
