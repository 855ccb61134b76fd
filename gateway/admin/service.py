"""`turngate service`: hands the gateway to systemd or launchd."""

import asyncio
import os
import shlex
import subprocess
import sys
from argparse import Namespace
from collections import UserDict
from collections.abc import ItemsView, Mapping
from pathlib import Path

from config import files, private
from config.places import Places
from config.secrets import Secrets
from config.tables import REFERENCE
from gateway.app import opened
from gateway.operations import environment, managers
from gateway.operations.managers import Command, Job, Manager
from gateway.setup import Launch
from permissions.rules import Rule
from turngate.blocks import SetupError

# What tools and libraries read by themselves. A service manager sets none of it as a login does.
AMBIENT = ("PATH", "LANG", "SSL_CERT_FILE", "SSL_CERT_DIR")
PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class _Watched(UserDict[str, str]):
    """An environment that notes which variables are read."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        super().__init__(variables)
        self.used: set[str] = set()

    def __getitem__(self, name: str) -> str:
        self.used.add(name)
        return super().__getitem__(name)

    def items(self) -> ItemsView[str, str]:
        """Whoever goes through them all needs none in particular."""
        return self.data.items()


def run(options: Namespace) -> None:
    job = _job(Places.find(os.environ), options.config)
    manager = managers.of_this_machine(job)
    if options.action == "install":
        _install(manager, job, options.config)
    elif not manager.file.exists():
        raise SetupError("The service is not installed. `turngate service install` does that.")
    elif options.action == "uninstall":
        _uninstall(manager, job)
    elif options.action == "logs":
        _must(manager.logs)
    elif not _succeeds(manager.status):
        raise SetupError("The service is not running. `turngate service logs` may say why.")


def _job(places: Places, config_file: Path | None) -> Job:
    chosen = ["--config", str(config_file.absolute())] if config_file else []
    variables = {"HOME": str(Path.home()), "TURNGATE_HOME": str(places.home)}
    if folder := os.environ.get("XDG_CONFIG_HOME"):
        variables["XDG_CONFIG_HOME"] = folder
    command = [str(Path(sys.argv[0]).absolute()), "serve", *chosen]
    # In the state, where no tool can read them.
    return Job(command, variables, places.state / "service.env", places.state / "service.log")


def _install(manager: Manager, job: Job, config_file: Path | None) -> None:
    kept = environment.read(job.environment_file)
    needed = asyncio.run(_needed(config_file, {**os.environ, **kept}))
    variables = {name: value for name, value in needed.items() if name not in job.variables}
    environment.extend(job.environment_file, variables)
    if manager.file.exists():
        _succeeds(manager.stop)  # a manager reads the new definition only for a fresh start
    with private.explained(manager.file):
        manager.file.parent.mkdir(parents=True, exist_ok=True)
        manager.file.write_bytes(manager.definition)
    for command in manager.start:
        _must(command)
    print(f"Installed {manager.file}, and started it.")
    print(f"Its variables are in {job.environment_file}: {', '.join(sorted(variables | kept))}.")
    if differing := [name for name, value in kept.items() if os.environ.get(name, value) != value]:
        print(f"Kept as they are there, though this shell differs: {', '.join(differing)}.")
    print(manager.advice)


async def _needed(config_file: Path | None, available: Mapping[str, str]) -> dict[str, str]:
    """The variables that a start reads. Raises SetupError if it would fail."""
    environ = _Watched(available)
    config = files.load(config_file, environ, Secrets(), rule_kind=Rule)
    async with opened(config, Launch(print), serving=False):
        names = {*environ.used, *AMBIENT, *PROXIES}
    for path in {*config.reader.origins.values()}:  # some references are looked up only when used
        text = (private.read(path) or b"").decode(errors="replace")
        names |= {name.strip() for scheme, name in REFERENCE.findall(text) if scheme == "env"}
    return {name: available[name] for name in names if name in available}


def _uninstall(manager: Manager, job: Job) -> None:
    if not _succeeds(manager.stop) and _succeeds(manager.status):
        raise SetupError("The service could not be stopped, so it stays installed.")
    with private.explained(manager.file):
        manager.file.unlink()
    for command in manager.removed:
        _must(command)
    print(f"Removed {manager.file}. The state stays, and {job.environment_file} with it.")


def _succeeds(command: Command) -> bool:
    try:
        return subprocess.run(command, check=False).returncode == 0
    except FileNotFoundError:
        raise SetupError(
            f"This machine has no {command[0]}. Have its own supervisor run `turngate serve`."
        ) from None


def _must(command: Command) -> None:
    if not _succeeds(command):
        raise SetupError(f"`{shlex.join(command)}` failed.")
