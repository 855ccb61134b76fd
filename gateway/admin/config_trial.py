"""Reads a config as a start does, without starting or creating anything."""

import asyncio
import os
import pkgutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from config import files
from config.files import Config
from config.secrets import Secrets
from gateway.assembly import Assembly, ambient_secrets
from gateway.setup import Launch, Setup, assemble
from permissions.rules import Rule
from turngate.blocks import Block, NoSettings, SetupError
from turngate.stores import Store, StoreError


@contextmanager
def masking() -> Iterator[Secrets]:
    """Secrets to collect in, none of which a SetupError carries out."""
    secrets = ambient_secrets()
    try:
        yield secrets
    except SetupError as error:
        raise SetupError(secrets.mask(str(error))) from None


def load(path: Path | None, secrets: Secrets) -> Config:
    return files.load(path, os.environ, secrets, rule_kind=Rule)


def check(path: Path | None, secrets: Secrets) -> Setup:
    async def run() -> Setup:
        async with tried(load(path, secrets)) as (setup, _):
            return setup

    return asyncio.run(run())


@asynccontextmanager
async def tried(config: Config) -> AsyncIterator[tuple[Setup, Store]]:
    """Where no gateway has run yet, an empty store in memory stands in for the real one."""
    launch = Launch(print)
    store = Assembly(config, launch.registry).store()
    _check_folders(config)
    if not databases(config):
        store = launch.registry.block("event_store", "memory").create(NoSettings())
    await store.open(config.state, serving=False)
    try:
        yield await assemble(config, store, launch), store
    except StoreError as error:
        raise SetupError(f"The store cannot be read: {error}. Restore a backup.") from None
    finally:
        await store.close()


def databases(config: Config) -> list[Path]:
    return sorted(config.state.glob("*.db"))


def onboarding(block: Block[Any, Any]) -> object:
    return pkgutil.resolve_name(block.onboarding) if block.onboarding else None


def _check_folders(config: Config) -> None:
    """Foresees what a start finds out by making them."""
    for folder in (config.state, *config.workspaces()):
        nearest = next(one for one in (folder, *folder.parents) if os.path.lexists(one))
        if not nearest.is_dir() or not (nearest == folder or os.access(nearest, os.W_OK)):
            raise SetupError(
                f"The folder {folder} cannot be made, since {nearest} is no folder that you can"
                " write to. Change TURNGATE_HOME, or `workspace` under [agent]."
            )
