"""Random lives of a session, each lived again with a crash on either side of every commit."""

import asyncio
import random
from collections import Counter

import pytest

from session import history, steps
from session.stores.memory import MemoryStore
from session.transaction import Origin, Transaction
from tests.support.kernel import ADA, PATIENCE, Kernel, ScriptedBlocks, assert_paired, calls
from turngate import events as e
from turngate.messages import ToolCall
from turngate.providers import ProviderError
from turngate.stores import Conflict, Write

ACTIONS = 14
ODDS = {"say": 12, "run": 2, "hold": 2, "decide": 16, "stop": 2, "new": 1, "wait": 1}


class CrashingStore(MemoryStore):
    """From the fatal commit on, nothing that the old process does ever returns."""

    def __init__(self, fatal, lands):
        super().__init__()
        self.commits, self.dead = 0, False
        self._fatal, self._lands = fatal, lands

    async def commit(self, changes):
        await asyncio.sleep(0)
        if not self.dead:
            self.commits += 1
            self.dead = self.commits == self._fatal
            if self._lands or not self.dead:
                await super().commit(changes)
        if self.dead:
            await asyncio.Event().wait()


class RandomBlocks(ScriptedBlocks):
    def __init__(self, dice):
        super().__init__()
        self._dice = dice

    def next_reply(self, request):
        names = self._dice.choices(["look", "change", "change", "nonsense"], k=3)
        failure = ProviderError("no", self._dice.choice(["transient", "setup", "request"]))
        some = calls(*names[: self._dice.randint(1, 3)], n=self._dice.randrange(3))
        return self._dice.choice(["an answer", "an answer", some, some, failure])


class Life:
    def __init__(self, seed, fatal=0, lands=False):
        self.dice = random.Random(seed)
        self.kernel = Kernel(RandomBlocks(random.Random(seed)), CrashingStore(fatal, lands))
        self.said = []

    async def live(self):
        await self.act("begin", Transaction.begin)
        for n in range(ACTIONS):
            await self.act(str(n), self.choose(str(n)))
            for _ in range(self.dice.choice([0, 3, 10, 60])):
                await asyncio.sleep(0)
        endings = 0
        while not self.kernel.state.idle or self.kernel.store.dead:
            await self.act(f"ending {(endings := endings + 1)}", self.decision())
            assert endings < 2000, self.kernel.state

    def choose(self, text):
        [kind] = self.dice.choices([*ODDS], [*ODDS.values()])
        fact = e.InputReceived(text, guest=self.dice.random() < 0.2)
        if kind in ("say", "run", "hold"):
            self.said.append(text)
        if kind == "wait":
            self.kernel.clock.skip(PATIENCE)
        return {
            "say": lambda tx: steps.accept(tx, fact),
            "run": lambda tx: steps.accept(
                tx, e.InputReceived(text, call=ToolCall("", "change", ""))
            ),
            "hold": lambda tx: steps.hold(tx, fact, "Still?", PATIENCE),
            "stop": steps.stop,
            "new": lambda tx: (steps.stop(tx), tx.hand_over("fresh")),
        }.get(kind) or self.decision()

    def decision(self):
        decision, pick = self.dice.choice(["allowed", "allowed", "denied"]), self.dice.randrange(9)

        def decide(tx):
            if approvals := tx.state.approvals:
                steps.decide(tx, approvals[pick % len(approvals)].request.approval_id, decision)

        return decide

    async def act(self, key, move):
        """Like a platform, which delivers a message again until it is acknowledged."""
        kernel, once = self.kernel, [Write("inbox", key, b"", expected=None)]
        while True:
            doing = asyncio.ensure_future(kernel.session.submit(move, Origin("t", key, ADA), once))
            while not (doing.done() or kernel.store.dead):  # noqa: ASYNC110
                await asyncio.sleep(0)
            if not kernel.store.dead:
                assert isinstance(doing.exception(), Conflict | None)
                return
            await kernel.harness.close()
            await asyncio.gather(doing, return_exceptions=True)
            kernel.store.dead = False
            try:
                await kernel.restart(model=self.dice.choice(["one", "two"]))
            except history.NoSuchSession:
                kernel.session = kernel.harness.create()

    async def check(self):
        kernel = self.kernel
        await kernel.harness.close()
        events = await kernel.events()
        assert await history.replay(kernel.store, kernel.session.id) == kernel.state
        assert [event.seq for event in events] == [*range(1, len(events) + 1)]
        for request in kernel.blocks.requests:
            assert_paired(request.messages)
        self.check_inputs(events)
        self.check_tools(events)

    def check_inputs(self, events):
        """Each was stored once, and met one fate: a turn that ended, a refusal or a stop."""
        texts, waiting, fates, in_turn, subjects = [], set(), Counter(), [], {}
        for event in events:
            settled = []
            match event.fact:
                case e.InputReceived(text):
                    texts.append(text)
                    waiting.add(event.id)
                case e.TurnStarted(inputs) | e.InputsJoined(inputs):
                    assert waiting >= {*inputs}
                    waiting -= {*inputs}
                    in_turn += inputs
                case e.TurnEnded():
                    settled, in_turn = in_turn, []
                case e.StopRequested():
                    settled = [*waiting]
                case e.ApprovalRequested(approval_id, subject):
                    subjects[approval_id] = subject
                case e.ApprovalSettled(approval_id, "denied" | "expired"):
                    settled = waiting & {subjects[approval_id]}
            fates.update(settled)
            waiting -= {*settled}
        assert texts == self.said
        assert [*fates.values()] == [1] * len(texts)

    def check_tools(self, events):
        subjects, allowed, started = {}, set(), Counter()
        for event in events:
            match event.fact:
                case e.ApprovalRequested(approval_id, subject):
                    subjects[approval_id] = subject
                case e.ApprovalSettled(approval_id, "allowed"):
                    allowed.add(subjects[approval_id])
                case e.ToolStarted(call_id):
                    started[call_id, call_id in allowed] += 1
        runs = Counter(call.id for call in self.kernel.blocks.runs if call.name == "change")
        for call_id, count in runs.items():
            assert (count, started[call_id, True], started[call_id, False]) == (1, 1, 0)


@pytest.mark.parametrize("seed", range(30))
async def test_no_crash_loses_an_input_or_runs_a_tool_twice(seed):
    calm = Life(seed)
    await calm.live()
    await calm.check()
    for fatal in range(1, calm.kernel.store.commits + 1):
        for lands in (False, True):
            life = Life(seed, fatal, lands)
            await life.live()
            await life.check()
