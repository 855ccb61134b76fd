"""Every test in this folder runs on each platform, through its real client library."""

import asyncio
import math

import pytest

from gateway.chat import courier, progress
from gateway.chat.delivery import UNDELIVERED
from tests.support.gateway import PATIENCE
from turngate.testing.discord import DiscordSimulator
from turngate.testing.model import Reply
from turngate.testing.slack import SlackSimulator
from turngate.testing.telegram import TelegramSimulator

SIMULATORS = {one.name: one for one in (TelegramSimulator, SlackSimulator, DiscordSimulator)}


class Bot:
    """The gateway, as the people in a chat meet it."""

    def __init__(self, installation, chat, model):
        self.installation, self.chat, self.model = installation, chat, model
        self.settings = {**chat.settings(), "pace": False, "owners": [chat.user_id("owner")]}
        self.settings |= {"allow": [chat.user_id("teammate")], "guests": [chat.user_id("guest")]}
        self.tally = installation.workspace / "runs"
        installation.use_model(model)
        installation.tables[f"channels.{chat.name}"] = self.settings

    async def start(self, *, killable=False):
        await (self.installation.spawn() if killable else self.installation.start())
        await self.chat.until(lambda: self.chat.connected)

    async def stop(self):
        await self.installation.stop()
        await self.chat.until(lambda: not self.chat.connected)

    async def restart(self, *, killable=False):
        await self.stop()
        await self.start(killable=killable)

    def texts(self, room):
        """Less the progress message, which comes or not depending on the machine's speed."""
        return [post.text for post in self.chat.posts(room) if "Stop" not in post.offered]

    async def previews(self, room, text):
        await self.chat.until(
            lambda: text in " ".join([self.chat.draft(room) or "", *self.texts(room)])
        )

    def count(self, room, text):
        return sum(shown.count(text) for shown in self.texts(room))

    async def sees(self, room, text):
        def found():
            return next((post for post in self.chat.posts(room) if text in post.text), None)

        return await self.chat.until(found)

    async def command(self, room, typed, reply, **options):
        before = self.count(room, reply)
        await self.chat.say(room, typed, **options)
        await self.chat.until(lambda: self.count(room, reply) > before)
        return self.texts(room)[-1]

    async def hold(self, room, text="slow", reply="at last"):
        """Begin a turn whose reply waits for the event that is returned."""
        asked, gate = len(self.model.requests), asyncio.Event()
        self.model.script(Reply(reply, gate=gate))
        await self.chat.say(room, text)
        await self.heard(asked + 1)
        return gate

    async def ask(self, room, text, *replies, **options):
        """Say something and wait for the last reply, or with none for the model's echo."""
        self.model.script(*(Reply(one) if isinstance(one, str) else one for one in replies))
        await self.chat.say(room, text, **options)
        last = replies[-1] if replies else None
        return await self.sees(room, getattr(last, "text", last) or text)

    async def card(self, room, label="Allow"):
        def found():
            return next((post for post in self.chat.posts(room) if label in post.buttons), None)

        return await self.chat.until(found)

    async def propose(self, room, command="echo ran >> runs", **options):
        """Have the model ask for a command. It answers the result with an echo."""
        self.model.script(Reply(calls=[("shell", {"command": command})]))
        await self.chat.say(room, "do it", **options)
        return await self.card(room)

    def runs(self):
        return len(self.tally.read_text().split()) if self.tally.exists() else 0

    async def settled(self):
        """Until nothing is left to deliver anywhere."""
        async with asyncio.timeout(PATIENCE):
            while await self.installation.core.store.records(UNDELIVERED):  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    async def heard(self, count):
        """The texts of the model's request number `count`."""
        await self.model.until(lambda: len(self.model.requests) >= count)
        return [text for _, text in self.model.requests[count - 1].messages]


def pytest_generate_tests(metafunc):
    if "platform" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("platforms")
        metafunc.parametrize("platform", only.args if only else SIMULATORS)


@pytest.fixture
async def chat(platform, monkeypatch):
    monkeypatch.setattr(courier, "PREVIEW_INTERVAL", 0.01)
    monkeypatch.setattr(progress, "PROGRESS_DELAY", math.inf)
    monkeypatch.setattr("channels.discord.client.REIDENTIFY_SECONDS", 0)
    async with SIMULATORS[platform]() as chat:
        yield chat
    assert not chat.violations


@pytest.fixture
async def unstarted(chat, model, installation):
    return Bot(installation, chat, model)


@pytest.fixture
async def bot(unstarted):
    await unstarted.start()
    return unstarted


@pytest.fixture(params=["direct", "thread"])
def room(request, chat):
    return getattr(chat, request.param)()
