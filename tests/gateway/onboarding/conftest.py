import asyncio
import os
import pkgutil
from typing import NamedTuple

import pytest

from tests.gateway.onboarding.services import Discord, Slack, Telegram
from tests.support.cli import parsed
from turngate.blocks import SetupError


class Outcome(NamedTuple):
    ok: bool
    text: str


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


@pytest.fixture
def turngate(installation, path, monkeypatch, capsys):
    """Runs a command in a thread, so that the simulators can answer it."""
    for name in [*os.environ]:
        monkeypatch.delenv(name)
    for name, value in installation.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("channels.telegram.onboarding.LISTEN_SECONDS", 0)

    async def run(*arguments):
        options, error = parsed(*arguments, "--config", path), ""
        try:
            await asyncio.to_thread(pkgutil.resolve_name(options.run), options)
        except SetupError as raised:
            error = str(raised)
        return Outcome(not error, "".join(capsys.readouterr()) + error)

    return run


@pytest.fixture
async def slack():
    async with Slack() as simulator:
        yield simulator


@pytest.fixture
async def discord():
    async with Discord() as simulator:
        yield simulator


@pytest.fixture
async def telegram():
    async with Telegram() as simulator:
        yield simulator
