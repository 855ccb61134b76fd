"""A kernel between scripted blocks, with no network and no disk."""

import asyncio
import json
from collections import deque
from dataclasses import replace

from agent.modes.default import DefaultMode
from config.secrets import Secrets
from session import history, steps
from session.drivers import Drivers
from session.harness import Harness
from session.steps import Ruling
from session.stores.memory import MemoryStore
from session.transaction import Origin
from tests.support.clock import HastyClock
from turngate.agents import Agent
from turngate.events import InputReceived, Terms
from turngate.messages import AssistantMessage, ToolCall, ToolResult, Usage
from turngate.principals import Principal
from turngate.providers import ModelReply
from turngate.tools import Intent, ToolError

AGENT = Agent("scripted", "one", "Be brief.", "/workspace", ("look", "change"))
ADA = Principal("test", "1", "Ada")
BOB = Principal("test", "2", "Bob")
PATIENCE = 72 * 3600
NEVER = object()


def calls(*names, **arguments):
    made = (ToolCall("", name, json.dumps(arguments)) for name in names)
    return AssistantMessage(calls=tuple(made))


def assert_paired(messages):
    waiting = []
    for message in messages:
        if isinstance(message, ToolResult):
            assert waiting.pop(0) == message.call_id
        else:
            assert not waiting
            waiting = [call.id for call in getattr(message, "calls", ())]
    assert not waiting


class ScriptedBlocks:
    """`look` is idempotent and allowed, and `change` is neither. `verdicts` overrides that."""

    def __init__(self):
        self.replies = deque()  # of text, messages, errors, futures of those, or NEVER
        self.requests = []
        self.runs = []
        self.relayed = []
        self.verdicts = {}
        self.revoked = set()
        self.title = "Do it"
        self.output = "done"
        self.terms = Terms()
        self.hold = None  # an event that running tools wait for

    def mode(self, name):
        return DefaultMode()

    def provider(self, name):
        return self

    def specs(self, agent):
        return []

    def next_reply(self, request):
        return self.replies.popleft() if self.replies else f"re: {request.messages[-1].text}"

    async def complete(self, request, on_delta):
        self.requests.append(request)
        self.on_delta = on_delta
        reply = self.next_reply(request)
        await asyncio.sleep(0)
        if reply is NEVER:
            await asyncio.Event().wait()
        if asyncio.isfuture(reply):
            reply = await reply
        if isinstance(reply, Exception):
            raise reply
        return ModelReply(AssistantMessage(reply) if isinstance(reply, str) else reply, Usage(3, 2))

    async def afford(self, state):
        return None

    async def relay(self, relay):
        self.relayed.append(relay)

    async def judge(self, state, call):
        consented = bool(call.consent) and not self.revoked & {*call.consent.approvers}
        guest, call = state.turn.inputs[0].fact.guest, call.request
        if call.name not in state.agent.tools:
            raise ToolError("no such tool")
        usual = "allow" if call.name == "look" and not guest else "ask"
        verdict = self.verdicts.get(call.name, usual)
        intent = Intent(self.title, call.arguments)
        return Ruling(
            verdict, "as scripted", intent, call.name == "look", PATIENCE, self.terms, consented
        )

    async def run(self, state, call):
        self.runs.append(call.request)
        await (self.hold.wait() if self.hold else asyncio.sleep(0))
        if isinstance(self.output, Exception):
            raise self.output
        return self.output


async def quiet():
    """Let every task run until it waits for the test. Nothing here waits for real I/O."""
    for _ in range(200):
        await asyncio.sleep(0)


class Kernel:
    def __init__(self, blocks=None, store=None):
        self.blocks, self.store = blocks or ScriptedBlocks(), store or MemoryStore()
        self.clock, self.secrets = HastyClock(), Secrets()
        self.harness = self._harness(AGENT)
        self.session = self.harness.create()

    def _harness(self, agent):
        return Harness(
            self.store, {"": agent}, Drivers(self.blocks, self.secrets.mask, self.clock, self.store)
        )

    @property
    def state(self):
        return self.session.state

    async def restart(self, **agent):
        await self.harness.close()
        self.harness = self._harness(replace(self.harness.agents[""], **agent))
        await self.harness.start()
        await quiet()
        self.session = await self.harness.open(self.session.id)

    async def do(self, move, who=ADA):
        await self.session.submit(move, Origin("test", "key", who))
        await quiet()

    async def say(self, text, who=ADA, **fields):
        await self.do(lambda tx: steps.accept(tx, InputReceived(text, **fields)), who)

    async def decide(self, decision, who=ADA, number=0):
        approval_id = self.state.approvals[number].request.approval_id
        await self.do(lambda tx: steps.decide(tx, approval_id, decision), who)

    async def events(self, kind=object):
        read = history.read(self.store, self.session.id)
        return [event async for event in read if isinstance(event.fact, kind)]

    async def facts(self, kind=object):
        return [event.fact for event in await self.events(kind)]

    def heard(self):
        """The texts in the latest request to the model."""
        return [message.text for message in self.blocks.requests[-1].messages]

    def results(self):
        return [m.status for m in self.state.context.messages() if isinstance(m, ToolResult)]
