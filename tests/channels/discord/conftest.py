import pytest

from channels.discord import client
from channels.discord.platform import Discord, Settings
from tests.support.ports import RecordingInbox, listening
from turngate.testing.discord import DiscordSimulator


@pytest.fixture
async def sim(monkeypatch):
    monkeypatch.setattr(client, "GUILD_WAIT", 0.05)
    monkeypatch.setattr(client, "REIDENTIFY_SECONDS", 0)
    async with DiscordSimulator() as sim:
        yield sim
    assert not sim.violations


@pytest.fixture
def port(sim):
    return Discord(Settings(**sim.settings()))


@pytest.fixture
async def inbox(sim, port):
    async with listening(port, inbox := RecordingInbox(sim)):
        yield inbox
