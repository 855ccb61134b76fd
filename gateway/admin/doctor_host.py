"""The checks of `turngate doctor` that concern this machine."""

import asyncio
import fcntl
import shlex
import sqlite3
import stat
from collections.abc import AsyncIterator
from pathlib import Path

import aiosqlite

from config import private
from config.files import Config
from gateway.admin.config_trial import databases
from gateway.registry import FLOORS
from gateway.setup import Setup
from gateway.tunnel import Tunnel
from permissions import pairing
from turngate.clock import Clock
from turngate.onboarding import Finding
from turngate.principals import Role
from turngate.stores import Records
from turngate.tools import Intent, ToolError
from turngate.webhooks import uses_webhook

OTHERS = stat.S_IRWXG | stat.S_IRWXO
OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


def is_serving(config: Config) -> bool:
    """A gateway holds a lock beside its database."""
    for path in config.state.glob("*.lock"):
        with private.explained(path), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False


async def files(config: Config) -> AsyncIterator[Finding]:
    paths = config.path, config.places.vault_key, config.state
    exposed = [finding for path in paths if (finding := _exposure(path, config))]
    for finding in exposed or [
        Finding("ok", "The config is valid, and it and the state are private.")
    ]:
        yield finding


def _exposure(path: Path, config: Config) -> Finding | None:
    if not path.exists() or not (mode := path.stat().st_mode) & OTHERS:
        return None
    fix = f"chmod {700 if path.is_dir() else 600} {shlex.quote(str(path))}"
    if mode & OTHERS_WRITE:
        return Finding("failure", f"Other users can change {path}.", fix)
    return Finding(
        "warning" if path == config.path else "failure", f"Other users can read {path}.", fix
    )


async def store(config: Config, serving: bool) -> AsyncIterator[Finding]:
    if config.store.kind == "memory":
        yield Finding("warning", "Every session is lost at exit.", "Remove `kind` under [store].")
    elif not databases(config):
        yield Finding("ok", f"The first start will make it in {config.state}.")
    for path in databases(config):
        if (verdict := await _integrity(path)) == "ok":
            yield Finding("ok", f"{path} is whole.{' A gateway is running on it.' * serving}")
        else:
            fix = "Stop the gateway, and run `turngate restore FILE` with your latest backup."
            yield Finding("failure", f"{path} is damaged: {verdict}.", fix)


async def _integrity(path: Path) -> str:
    try:
        async with aiosqlite.connect(f"{path.as_uri()}?mode=rw", uri=True) as database:
            try:
                [(verdict,)] = await database.execute_fetchall("PRAGMA quick_check(1)")
            finally:
                await database.interrupt()  # at a deadline, closing would wait for the scan
    except sqlite3.Error as error:
        verdict = error
    return " ".join(str(verdict).split())


async def isolator(setup: Setup) -> AsyncIterator[Finding]:
    for name, tool in setup.assembly.tools.items():
        if not tool.spec.needs:
            continue
        try:
            await asyncio.to_thread(setup.isolation.check, tool, Intent(name))
        except ToolError as error:
            yield Finding("failure", f"{name}: {str(error).removeprefix('Not run: ')}")
        else:
            yield Finding("ok", f"{name}: {setup.isolation.describe(tool)}.")


def pushed_to(setup: Setup) -> list[str]:
    return [name for name, one in setup.channels.items() if uses_webhook(one)]


async def tunnel(setup: Setup) -> AsyncIterator[Finding]:
    made = Tunnel(setup.config, setup.assembly.make, Clock())
    if made.name == FLOORS["tunnel_provider"] and (names := pushed_to(setup)):
        deaf = f"There is no public URL for the webhooks of {' and '.join(names)}."
        yield Finding("failure", deaf, "Set `provider` under [tunnel], or remove `transport`.")
        return
    problems = await made.diagnose()
    for problem in problems:
        yield Finding("failure", problem)
    if not problems:
        yield Finding("ok", "It has what it needs. The gateway probes the URL once it is open.")


async def admissions(setup: Setup, records: Records, name: str) -> AsyncIterator[Finding]:
    chat, everyone = setup.chats[name], await pairing.everyone(records)
    accounts = [*setup.roles.named(Role.GUEST), *(e.person.account for e in everyone if e.role)]
    known = (one for account in accounts for one in setup.roles.accounts(account))
    if chat.owners or chat.allow or chat.guests or any(a.startswith(f"{name}:") for a in known):
        yield Finding("ok", "Someone is admitted.")
    else:
        fix = (
            f"Send the bot the code that a start prints, or run `turngate init --owner {name}:ID`."
        )
        yield Finding("warning", "Nobody is admitted, so the bot works for nobody.", fix)
