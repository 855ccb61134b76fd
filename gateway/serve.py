"""The process around a gateway: its log, its signals and its event loop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from config import files
from gateway import logs
from gateway.app import Gateway, started
from gateway.assembly import ambient_secrets
from gateway.setup import Launch
from permissions.rules import Rule
from turngate.blocks import SetupError
from turngate.tasks import Tasks

log = logging.getLogger(__name__)


def serve(options: Namespace) -> None:
    secrets = ambient_secrets()
    logs.configure(secrets)
    announce = partial(print, flush=True)
    launch = Launch(announce, options.channel, options.owner, draws=sys.stdout.isatty())
    try:
        asyncio.run(
            _run(partial(files.load, options.config, os.environ, secrets, rule_kind=Rule), launch)
        )
    except SetupError as error:
        raise SetupError(secrets.mask(str(error))) from None


async def _run(load: Callable[[], files.Config], launch: Launch) -> None:
    async with started(load(), launch) as gateway, Tasks() as tasks:
        gc.freeze()  # modules and settings live for good, so no collection need visit them again
        running, on = (
            asyncio.create_task(gateway.run()),
            asyncio.get_running_loop().add_signal_handler,
        )
        on(signal.SIGINT, running.cancel)
        on(signal.SIGTERM, running.cancel)
        on(signal.SIGHUP, lambda: tasks.spawn(_reload(gateway, load)))
        with suppress(asyncio.CancelledError):
            await running


async def _reload(gateway: Gateway, load: Callable[[], files.Config]) -> None:
    try:
        await gateway.reload(await asyncio.to_thread(load))
    except SetupError as error:
        log.error("The config was not reloaded, and the old one still holds: %s", error)
    else:
        log.info("The config was reloaded.")
