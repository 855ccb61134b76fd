import pytest

from channels.telegram.platform import Settings, Telegram
from tests.support.ports import RecordingInbox, listening
from turngate.testing.telegram import TelegramSimulator


@pytest.fixture
async def sim():
    async with TelegramSimulator() as sim:
        yield sim
    assert not sim.violations


@pytest.fixture
async def port(sim):
    port = Telegram(Settings(**sim.settings()))
    yield port
    await port.close()


@pytest.fixture
async def inbox(sim, port):
    async with listening(port, inbox := RecordingInbox(sim)):
        yield inbox
