"""systemctl, journalctl and launchctl are stand-ins here. Only the verifier is real."""

import os
import plistlib
import subprocess
import sys

import pytest

from gateway.operations import environment, managers
from tests.support.gateway import write_toml
from tests.support.programs import require
from turngate.blocks import SetupError

AWKWARD = "a \"b\" 'c' $d `e` \\f %g é\nh=i"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o700)
    return path


@pytest.fixture
def calls(tmp_path):
    return tmp_path / "calls"


@pytest.fixture
def act(installation, command, tmp_path, calls, monkeypatch):
    for name in ("systemctl", "journalctl", "launchctl"):
        script(tmp_path / "bin" / name, f'echo {name} "$@" >> {calls}')
    monkeypatch.setattr(managers, "SYSTEM_UNITS", tmp_path / "system")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(sys, "platform", "linux")
    installation.environ |= {"PATH": str(tmp_path / "bin"), "UNRELATED": "x"}
    installation.environ |= {"MODEL": "sim", "OPENAI_API_KEY": "a-dummy-key-of-some-length"}
    write_toml(tmp_path / "config.toml", {"agent": {"provider": "openai", "model": "${env:MODEL}"}})
    return lambda action: command("service", action)


@pytest.fixture
def job(tmp_path):
    folder = tmp_path / "my 100% $HOME é"
    program = script(folder / "turngate", 'printf "%s|" "$VALUE" "$@"')
    environment.extend(folder / "service.env", {"VALUE": AWKWARD})
    arguments = [str(program), "serve", "--config", 'a "b" \\ %h.toml']
    return managers.Job(
        arguments, {"TURNGATE_HOME": str(folder)}, folder / "service.env", folder / "log"
    )


def test_the_service_is_installed_watched_and_removed(act, tmp_path, calls, state):
    printed = act("install")
    unit = tmp_path / ".config/systemd/user/turngate.service"
    assert "dummy-key" not in unit.read_text() + printed
    assert (state / "service.env").stat().st_mode & 0o777 == 0o600
    assert {*environment.read(state / "service.env")} == {"MODEL", "OPENAI_API_KEY", "PATH"}
    for action in ("status", "logs", "uninstall"):
        act(action)
    assert [line.split()[2] for line in calls.read_text().splitlines()] == [
        *("daemon-reload", "enable", "restart", "status", "--unit", "disable", "daemon-reload")
    ]
    with pytest.raises(SetupError, match="not installed"):
        act("status")


def test_a_reinstall_keeps_and_extends_the_variables(act, installation, state):
    act("install")
    with (state / "service.env").open("a") as file:
        file.write("# mine\nADDED=by hand")
    del installation.environ["OPENAI_API_KEY"]
    installation.environ |= {"MODEL": "other", "OPENAI_BASE_URL": "http://127.0.0.1:1"}
    assert "this shell differs: MODEL" in act("install")
    kept = environment.read(state / "service.env")
    assert (kept["ADDED"], kept["MODEL"]) == ("by hand", "sim")
    assert {"OPENAI_API_KEY", "OPENAI_BASE_URL"} < {*kept}


def test_a_config_that_cannot_start_is_not_installed(act, installation, calls):
    del installation.environ["MODEL"]
    with pytest.raises(SetupError, match="MODEL is not set"):
        act("install")
    assert not calls.exists()


def test_a_manager_that_fails_is_named(act, tmp_path):
    script(tmp_path / "bin/systemctl", "exit 1")
    with pytest.raises(SetupError, match="daemon-reload` failed"):
        act("install")


def test_root_gets_a_system_unit_and_a_warning(act, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert "runs as root" in act("install")
    assert "multi-user.target" in (tmp_path / "system/turngate.service").read_text()


@pytest.mark.parametrize("system", [True, False])
def test_systemd_accepts_the_unit(job, tmp_path, system):
    (unit := tmp_path / "turngate.service").write_bytes(
        managers.systemd(job, system=system).definition
    )
    verifier = [require("systemd-analyze"), "verify", *([] if system else ["--user"]), unit]
    environ = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    done = subprocess.run(verifier, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "turngate.service" not in done.stderr


def test_what_launchd_would_run_gets_its_arguments_and_variables_intact(job):
    properties = plistlib.loads(managers.launchd(job).definition)
    printed = subprocess.check_output(properties["ProgramArguments"], env={}, text=True)
    assert printed.split("|")[:-1] == [AWKWARD, *job.command[1:]]
    assert environment.read(job.environment_file) == {"VALUE": AWKWARD}
    assert properties["KeepAlive"] == {"SuccessfulExit": False}
