"""The process around a gateway: its log, its signals and its event loop."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from config import files
from config.secrets import Secrets
from gateway.app import Launch, started
from gateway.assembly import KEY_VARIABLES
from turngate.blocks import SetupError

OWN_PACKAGES = ("gateway", "session", "channels", "agent")


class MaskingFormatter(logging.Formatter):
    """Libraries put tokens in their messages and tracebacks, so the finished line is masked."""

    def __init__(self, secrets: Secrets) -> None:
        super().__init__("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.mask(super().format(record))


def serve(path: Path | None, channels: Sequence[str], owners: Sequence[tuple[str, str]]) -> None:
    secrets = Secrets()
    for variable in KEY_VARIABLES.values():  # the one that is not in use is a secret all the same
        secrets.add(os.environ.get(variable, "").strip())
    handler = logging.StreamHandler()
    handler.setFormatter(MaskingFormatter(secrets))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    for package in OWN_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        config = files.load(path, os.environ, secrets)
        asyncio.run(_run(config, Launch(partial(print, flush=True), channels, owners)))
    except SetupError as error:
        raise SetupError(secrets.mask(str(error))) from None


async def _run(config: files.Config, launch: Launch) -> None:
    async with started(config, launch) as gateway:
        gc.freeze()  # modules and settings live for good, so no collection need visit them again
        running = asyncio.create_task(gateway.run())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running
