"""Runs a chat port against its simulator, with no gateway."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from gateway.text.parsing import parse_now
from turngate.chat import ChatError, Outgoing
from turngate.testing.loopback import LoopbackServer


class RecordingInbox:
    def __init__(self, sim):
        self.sim = sim
        self.messages, self.presses, self.spent = [], [], []
        self.connections = 0

    def connected(self, account):
        self.connections += 1
        self.sim.changed()

    def disconnected(self):
        pass

    async def spend(self, budget):
        self.spent.append(budget)

    async def receive(self, message):
        self.messages.append(message)
        self.sim.changed()

    async def press(self, button_id, presser):
        self.presses.append(button_id)
        self.sim.changed()
        return ""

    async def next(self):
        await self.sim.until(lambda: self.messages)
        return self.messages.pop(0)

    async def hears(self, room, text="hello", **options):
        await self.sim.say(room, text, **options)
        return await self.next()


class RefusingProxy(LoopbackServer):
    """Notes each request and passes none on."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def routes(self, app):
        @web.middleware
        async def refuse(request, handler):
            self.seen.append(request.method)
            return web.Response(status=407)

        app.middlewares.append(refuse)


@asynccontextmanager
async def listening(port, inbox):
    before = inbox.connections
    task = asyncio.create_task(port.listen(inbox))
    try:
        await inbox.sim.until(lambda: inbox.connections > before and inbox.sim.connected)
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def saying(markdown, **options):
    return Outgoing(parse_now(markdown), **options)


async def failure(call):
    with pytest.raises(ChatError) as raised:
        await call
    return raised.value


def most_calls(budget, seconds):
    return budget.burst + int(budget.per_second * seconds)
