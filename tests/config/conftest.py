import pytest

from tests.config.machine import Machine


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)
