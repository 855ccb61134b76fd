"""`turngate backup` and `turngate restore`. Neither reads the config, which may need the vault."""

import asyncio
import os
import shutil
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from config import private
from config.places import Places
from gateway.operations import archive, rewinding
from session.stores import sqlite_file
from session.stores.sqlite import SqliteStore
from turngate.blocks import SetupError
from turngate.stores import StoreError


def backup(options: Namespace) -> None:
    places, file = Places.find(os.environ), options.file.resolve()
    if not (places.state / sqlite_file.NAME).exists():
        raise SetupError(f"There is no store in {places.state}. Is TURNGATE_HOME right?")
    if file.is_relative_to(places.state.resolve()):
        raise SetupError(f"A backup may not be inside {places.state}.")
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise SetupError(f"{options.file} must name a plain file in a folder that exists.")
    try:
        with private.explained(file):
            archive.pack(places.state, file)
    except StoreError as error:
        raise SetupError(f"No backup was made. {error}.") from None
    print(f"Saved {file}. It holds every conversation, unencrypted.")
    if places.vault_key.exists():
        print(f"The vault's key is not in it. Keep a copy of {places.vault_key} elsewhere.")


def restore(options: Namespace) -> None:
    state = Places.find(os.environ).state.resolve()
    with private.explained(options.file), ExitStack() as stack:
        state.parent.mkdir(0o700, parents=True, exist_ok=True)
        state.mkdir(0o700, exist_ok=True)
        try:
            stack.enter_context(sqlite_file.claimed(state))
        except SetupError:
            raise SetupError("turngate is running. Stop it, then restore.") from None
        scratch = stack.enter_context(TemporaryDirectory(prefix=".restoring-", dir=state.parent))
        (staged := Path(scratch, state.name)).mkdir(0o700)
        try:
            archive.unpack(options.file, staged)
            stopped = asyncio.run(_make_safe(staged))
        except (archive.Unusable, StoreError, SetupError, ValueError) as error:
            raise SetupError(
                f"{options.file} is not a usable backup, and nothing was changed: {error}"
            ) from None
        _carry_over(state, staged)
        aside = _swap(state, staged)
    print(f"Restored. The state that it replaced is in {aside}; delete that when you are sure.")
    print(f"Conversations whose open work was stopped, since it may have been done: {stopped}.")
    print("Grants are revoked. Pairings are as in the backup: check them with `turngate pair`.")


async def _make_safe(state: Path) -> int:
    store = SqliteStore()
    await store.open(state)
    try:
        return await rewinding.make_safe(store, time.time())
    finally:
        await store.close()


def _carry_over(state: Path, staged: Path) -> None:
    """What belongs to this machine, such as the service's variables, is in no backup."""
    for path in state.iterdir():
        if path.name in archive.CONTENTS or path.stem == sqlite_file.STEM:
            continue
        if path.is_dir():
            shutil.copytree(path, staged / path.name, symlinks=True)
        elif path.is_file():
            shutil.copy2(path, staged)


def _swap(state: Path, staged: Path) -> Path:
    prefix = time.strftime(f"{state.name}.before-%Y%m%d-")
    aside = state.replace(mkdtemp(prefix=prefix, dir=state.parent))
    try:
        staged.replace(state)
    except OSError:
        aside.replace(state)
        raise
    return aside
