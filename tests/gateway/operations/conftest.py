import math
import os
import pkgutil

import pytest

from gateway.chat import channel, progress
from tests.gateway.chat.conftest import Bot
from tests.support.cli import parsed
from turngate.testing.slack import SlackSimulator


@pytest.fixture
async def chat(monkeypatch):
    monkeypatch.setattr(progress, "PROGRESS_DELAY", math.inf)
    monkeypatch.setattr(channel, "DRAIN_SECONDS", 0.2)  # an open card never drains
    async with SlackSimulator() as chat:
        yield chat
    assert not chat.violations


@pytest.fixture
async def bot(chat, model, installation):
    bot = Bot(installation, chat, model)
    installation.tables["operations"] = {"port": 0}
    installation.tables["audit"] = {"enabled": True}
    await bot.start()
    yield bot
    await installation.stop()


@pytest.fixture
def state(installation):
    return installation.folder / "home/state"


@pytest.fixture
def command(installation, monkeypatch, capsys):
    """Runs one of the host's commands in this process, and returns what it printed."""
    monkeypatch.setattr(os, "environ", installation.environ)

    def run(*words):
        options = parsed(*words, "--config", installation.folder / "config.toml")
        pkgutil.resolve_name(options.run)(options)
        return capsys.readouterr().out

    return run
