"""The port, driven directly against the simulator."""

import asyncio

import pytest

from channels.slack.platform import Settings, Slack
from turngate.chat import Outgoing, Preview
from turngate.markdown import Passage, Span
from turngate.principals import Principal
from turngate.testing.slack import SlackSimulator


class Bot:
    """Holds a port, and is its inbox."""

    def __init__(self, slack):
        self.slack, self.heard, self.presses, self.connections = slack, [], [], 0
        self.storing = asyncio.Event()  # clear it to hold up the store
        self.storing.set()
        self.failure = None

    async def start(self):
        self.port = Slack(Settings(**self.slack.settings()))
        await self.listen()

    async def listen(self):
        before = self.connections
        self.listening = asyncio.create_task(self.port.listen(self))
        await self.slack.until(lambda: self.connections > before and self.slack.connected)

    async def stop(self):
        self.listening.cancel()
        await asyncio.wait([self.listening])
        await self.port.close()
        await self.slack.until(lambda: not self.slack.open_sockets)

    async def restart(self):
        await self.stop()
        await self.start()

    def connected(self, account):
        self.connections += 1
        self.slack.changed()

    async def receive(self, message):
        self.heard.append(message)
        self.slack.changed()
        await self.storing.wait()
        if self.failure:
            raise self.failure

    async def press(self, button_id, presser):
        self.presses.append((button_id, presser.id))
        return "Noted <!here>"

    async def hears(self, room, text="hello", **options):
        message_id = await self.slack.say(room, text, **options)
        await self.slack.until(lambda: self.slack.acknowledged(message_id))
        return self.heard[-1]

    async def gets(self, **event):
        """The messages that an event in the shared channel becomes."""
        before = len(self.heard)
        event = {"type": "message", "channel": "C0SHARED001", "ts": "1700000000.000001"} | event
        sent = await self.slack.send_envelope(
            "events_api", {"type": "event_callback", "event": event}
        )
        await self.slack.until(lambda: self.slack.acknowledged(sent))
        return self.heard[before:]

    def message(self, text, url="", **options):
        return Outgoing((Passage((Span(text, url=url),)),), **options)

    async def stream(self, address, post_id, markdown, user="owner"):
        asker = Principal("slack", self.slack.user_id(user), user)
        preview = Preview(markdown, self.message(markdown), asker)
        return await self.port.stream(address, post_id, preview)


@pytest.fixture
async def slack():
    async with SlackSimulator() as slack:
        yield slack
    assert not slack.violations


@pytest.fixture
async def bot(slack):
    bot = Bot(slack)
    await bot.start()
    yield bot
    await bot.stop()


@pytest.fixture
def room(slack):
    return slack.thread()


@pytest.fixture
async def asked(bot, room):
    """The message that opens `room`."""
    return await bot.hears(room)
