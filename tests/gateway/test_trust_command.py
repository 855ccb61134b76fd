import io

import pytest

from gateway.admin import trust
from tests.config.machine import Machine
from tests.support.cli import parsed
from turngate.blocks import SetupError


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path, monkeypatch)
    machine.write(project='agent.model = "theirs"  # \u202e\x85\n')
    return machine


@pytest.fixture
def run(machine, monkeypatch, capsys):
    def run(*words, answer=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        trust.run(parsed("trust", *words), machine.system)
        return capsys.readouterr().out

    return run


def test_the_file_is_shown_with_nothing_hidden_and_then_trusted(machine, run):
    shown = run(answer="y\n")
    assert all(part in shown for part in ('"theirs"', "U+202E", "U+0085"))
    assert machine.load().agents[""].model == "theirs"


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_without_a_yes_nothing_is_recorded(machine, run, answer):
    with pytest.raises(SetupError):
        run(answer=answer)
    assert machine.load().agents[""].model == ""


def test_trust_can_be_revoked_even_when_the_file_stops_the_start(machine, run):
    run("--yes", machine.workspace / "../workspace")
    machine.write(system='locked = ["agent.model"]')
    run("--revoke")
    assert machine.load().agents[""].model == ""
    with pytest.raises(SetupError, match="was not trusted"):
        run("--revoke")


@pytest.mark.parametrize("text", ["broken", "[channels.web]", "agent.max_steps = 0", "[[rules]]"])
def test_a_file_that_would_stop_the_start_is_not_trusted(machine, run, text):
    machine.write(project=text)
    with pytest.raises(SetupError, match=str(machine.project)):
        run("--yes")
    machine.load()


def test_a_folder_without_a_file_has_nothing_to_trust(run, tmp_path):
    with pytest.raises(SetupError, match="nothing to trust"):
        run(tmp_path)
