import os

import pytest

from tests.support.gateway import Installation
from turngate.testing.model import ModelSimulator


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """Some client libraries read these by themselves, and would send loopback calls away."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def installation(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    installation = Installation(tmp_path)
    yield installation
    await installation.stop()


@pytest.fixture
async def model():
    async with ModelSimulator() as model:
        yield model
    assert not model.violations
