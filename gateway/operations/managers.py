"""What systemd and launchd are told, and the commands that drive them."""

import os
import plistlib
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from turngate.blocks import SetupError

NAME = "turngate"
SYSTEM_UNITS = Path("/etc/systemd/system")
RESTART_SECONDS = 5

# The colon keeps systemd from reading a $ in a path. With `mixed`, a stop signals the gateway
# alone, which gives its tools a moment to finish.
UNIT = """\
# `turngate service install` rewrites this file. Make your changes with `systemctl edit`.
[Unit]
Description=turngate, an AI agent in chat
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=:{command}
ExecReload=/bin/sh -c "kill -HUP ${{MAINPID}}"
Environment={variables}
EnvironmentFile={environment_file}
Restart=on-failure
RestartSec={pause}
KillMode=mixed

[Install]
WantedBy={target}
"""
WITH_VARIABLES = 'set -a && . "$0" && exec "$@"'  # launchd has no environment files

Command = list[str]


@dataclass(frozen=True, slots=True)
class Job:
    command: Command
    variables: dict[str, str]  # none is secret
    environment_file: Path
    log_file: Path  # where the manager keeps no log itself


@dataclass(frozen=True, slots=True)
class Manager:
    file: Path
    definition: bytes
    start: list[Command]  # whether or not it runs already
    stop: Command  # fails if it was not loaded
    removed: list[Command]  # once the file is gone
    status: Command
    logs: Command
    advice: str


def of_this_machine(job: Job) -> Manager:
    return launchd(job) if sys.platform == "darwin" else systemd(job, system=os.geteuid() == 0)


def systemd(job: Job, *, system: bool) -> Manager:
    scope = [] if system else ["--user"]
    control, unit = ["systemctl", *scope], f"{NAME}.service"
    text = UNIT.format(
        command=" ".join(map(_word, job.command)),
        variables=" ".join(_word(f"{name}={value}") for name, value in job.variables.items()),
        environment_file=_pattern(job.environment_file),
        pause=RESTART_SECONDS,
        target="multi-user.target" if system else "default.target",
    )
    return Manager(
        file=(SYSTEM_UNITS if system else user_config_path("systemd") / "user") / unit,
        definition=os.fsencode(text),
        start=[
            [*control, "daemon-reload"],
            [*control, "enable", unit],
            [*control, "restart", unit],
        ],
        stop=[*control, "disable", "--now", unit],
        removed=[[*control, "daemon-reload"]],
        status=[*control, "status", "--no-pager", unit],
        logs=["journalctl", *scope, "--unit", unit, "--follow", "--output", "cat"],
        advice="It runs as root, and so do its tools. To avoid that, install it as another user."
        if system
        else "To keep it running while you are logged out: loginctl enable-linger",
    )


def launchd(job: Job) -> Manager:
    domain, file = f"gui/{os.getuid()}", Path.home() / f"Library/LaunchAgents/{NAME}.plist"
    shell = ["/bin/sh", "-c", WITH_VARIABLES, str(job.environment_file)]
    properties = {
        "Label": NAME,
        "ProgramArguments": [*shell, *job.command],
        "EnvironmentVariables": job.variables,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": RESTART_SECONDS,
        "StandardOutPath": str(job.log_file),
        "StandardErrorPath": str(job.log_file),
    }
    return Manager(
        file=file,
        definition=plistlib.dumps(properties),
        start=[["launchctl", "bootstrap", domain, str(file)]],
        stop=["launchctl", "bootout", f"{domain}/{NAME}"],
        removed=[],
        status=["launchctl", "print", f"{domain}/{NAME}"],
        logs=["tail", "-F", str(job.log_file)],
        advice=f"To reload its config: launchctl kill HUP {domain}/{NAME}",
    )


def _word(text: str) -> str:
    return '"{}"'.format(_literal(text, '\\"'))


def _pattern(path: Path) -> str:
    """systemd takes this one unquoted, and as a glob."""
    return _literal(str(path), "\\*?[")


def _literal(text: str, special: str) -> str:
    if not text.isprintable():
        raise SetupError(f"A unit file cannot hold {text!r}. Choose a plainer path.")
    return "".join(f"\\{char}" if char in special else char for char in text).replace("%", "%%")
