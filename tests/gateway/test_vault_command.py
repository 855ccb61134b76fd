import io

import pytest

from gateway.admin import vault
from tests.config.machine import Machine
from tests.support.cli import parsed
from turngate.blocks import SetupError

VALUE = "a-value-that-nobody-may-see"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


@pytest.fixture
def run(machine, monkeypatch, capsys):
    def run(action, name=None, piped=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
        vault.run(parsed("vault", action, *[name] * (name is not None)))
        printed = capsys.readouterr()
        assert VALUE not in printed.out + printed.err
        return printed

    return run


def test_a_secret_that_the_config_waits_for_is_set_listed_and_removed(machine, run):
    machine.write(user='agent.model = "${vault:KEY}"')
    run("set", "KEY", VALUE.encode())
    assert machine.load().agents[""].model == VALUE
    assert run("list").out == "KEY\n"
    run("remove", "KEY")
    assert run("list").out == ""


@pytest.mark.parametrize(
    ("piped", "kept"), [(b"a\n", "a"), (b"a\r\n", "a"), (b"a\nb\n\n", "a\nb\n")]
)
def test_one_trailing_newline_is_dropped(machine, run, piped, kept):
    assert "cannot be masked" in run("set", "KEY", piped).err
    assert machine.vault.get("KEY") == kept


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("set", "KEY", b"\n"), "empty"),
        (("set", "KEY", b"\xff"), "not UTF-8"),
        (("set", "KEY", b"x" * 70_000), "64 KiB"),
        (("set", f"KEY={VALUE}"), "a secret's name"),
        (("remove", "KEY"), 'no "KEY"'),
    ],
)
def test_a_mistake_is_explained_and_stores_nothing(machine, run, arguments, message):
    with pytest.raises(SetupError, match=message) as raised:
        run(*arguments)
    assert VALUE not in str(raised.value)
    assert machine.vault.names() == []
