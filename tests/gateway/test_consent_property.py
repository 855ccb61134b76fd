"""No run of presses, restarts and role changes starts a call without valid consent."""

import asyncio
import random

import pytest

from gateway.conversations import Binding
from session import history
from session.codec import decode
from turngate import events as e
from turngate.chat import Address, Inbound
from turngate.principals import Principal
from turngate.testing.model import Reply

ACCOUNTS = "12345"
IDENTITIES = {"1": "ada", "2": "ada", "3": "bob", "4": "cy"}  # 5 is nobody's
APPROVERS = ["ada", "bob", "cy"]
ASKER = Principal("telegram", "9", "asker")
STEPS = 60


class World:
    """The gateway is started but never connected, so only this test speaks to it."""

    def __init__(self, installation, model, dice):
        self.installation, self.dice = installation, dice
        self.count, self.members = dice.choice([1, 2]), set(ACCOUNTS)
        self.consents = {}  # by approval: the accounts that allowed it while they might
        self.seen, self.started, self.said = 0, [], 0
        installation.use_model(model)
        model.respond = lambda request: (
            Reply("done")
            if request.messages[-1][0] == "tool"
            else Reply(calls=[("shell", {"command": "echo ran >> runs"})])
        )
        self.table = {"token": "1:a", "api_url": "http://127.0.0.1:1", "owners": "9", "pace": False}
        rule = {"action": "ask", "tool": "shell", "approvers": APPROVERS, "count": self.count}
        installation.tables |= {"channels.telegram": self.table, "rules": [rule]}
        for name in APPROVERS:
            accounts = [f"telegram:{one}" for one, who in IDENTITIES.items() if who == name]
            installation.tables[f"people.{name}"] = {"accounts": accounts}

    def valid(self, accounts):
        """The different approvers among these who have a role, by any of their accounts."""
        admitted = {IDENTITIES.get(one) for one in self.members}
        return {IDENTITIES.get(one) for one in accounts} & admitted & {*APPROVERS}

    async def restart(self):
        await self.installation.stop()
        self.table["allow"] = sorted(self.members)
        await self.installation.start(connect=False)

    async def change_roles(self):
        self.members = {one for one in ACCOUNTS if self.dice.random() < 0.6}
        self.table["allow"] = sorted(self.members)
        await self.installation.reload()

    async def say(self, text=None):
        self.said += 1
        text = text or self.dice.choice(["go", "go", "/pause", "/continue", "/continue"])
        now = self.installation.clock.now()
        await self.channel.receive(Inbound(Address("9", True), str(self.said), ASKER, text, now))

    async def press(self):
        approval_id = self.dice.choice([*self.consents][-2:] or ["none"])
        action = self.dice.choice(["allow"] * 8 + ["deny", "session", "always", "choose"])
        accounts = self.dice.choices(ACCOUNTS, k=self.dice.randint(1, 3))
        for one in accounts:
            if action == "allow" and self.valid([one]):
                self.consents.get(approval_id, set()).add(one)
        people = (Principal("telegram", one, one) for one in accounts)
        await asyncio.gather(*(self.channel.press(f"{action}:{approval_id}", p) for p in people))

    @property
    def channel(self):
        return self.installation.handles["telegram"]

    async def check(self):
        core = self.installation.core
        await core.harness.drain()
        [binding] = (await core.store.records("conversation", "telegram/9")).values()
        session = await core.harness.open(decode(Binding, binding).session_id)
        async for event in history.read(core.store, session.id, self.seen):
            self.seen = event.seq
            match event.fact:
                case e.ApprovalRequested(approval_id):
                    self.consents[approval_id], self.latest = set(), approval_id
                case e.ToolStarted(call_id):
                    assert len(self.valid(self.consents[self.latest])) >= self.count
                    assert call_id not in self.started
                    self.started.append(call_id)


@pytest.mark.parametrize("seed", range(12))
async def test_every_run_has_the_consent_of_enough_people_who_still_may_give_it(
    installation, model, seed
):
    world = World(installation, model, dice := random.Random(seed))
    await world.restart()
    await world.say("go")
    await world.check()
    actions = {world.say: 4, world.press: 8, world.change_roles: 2, world.restart: 1}
    for _ in range(STEPS):
        await dice.choices([*actions], [*actions.values()])[0]()
        await world.check()
    assert world.started
    assert (installation.workspace / "runs").read_text().split() == ["ran"] * len(world.started)
