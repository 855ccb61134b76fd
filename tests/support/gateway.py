"""A gateway between simulators: in this process, or in one of its own that can be killed."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from subprocess import PIPE, STDOUT

from config import files
from config.secrets import Secrets
from gateway.app import started
from gateway.setup import Launch
from tests.support.clock import SkippingClock

EXECUTABLE = Path(sys.executable).with_name("turngate")
PATIENCE = 30  # seconds after which a wait counts as a failure


def write_toml(path, tables):
    path.write_text(
        "".join(
            (f"[[{name}]]\n" if isinstance(some, list) else f"[{name}]\n")
            + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
            for name, some in tables.items()
            for table in (some if isinstance(some, list) else [some])
        )
    )
    return path


async def cancel(task):
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


class Installation:
    def __init__(self, folder):
        self.folder, self.tables = folder, {}
        self.workspace = folder / "home/workspace"
        self.environ = {
            "HOME": str(folder),
            "TURNGATE_HOME": str(folder / "home"),
            "PATH": os.environ["PATH"],
        }
        self.announced, self._news = [], asyncio.Event()
        self.clock = SkippingClock()
        self._stack = AsyncExitStack()

    def use_model(self, model, provider="openai"):
        self.tables["agent"] = {"provider": provider, "model": "sim"}
        self.tables[f"providers.{provider}"] = model.settings(provider)

    def _config_file(self):
        return write_toml(self.folder / "config.toml", self.tables)

    def _load(self, secrets):
        system = self.folder / "system.toml"
        return files.load(self._config_file(), self.environ, secrets, system=system)

    async def reload(self):
        await self.gateway.reload(self._load(self.core.secrets))

    async def cli(self, *arguments, text=None):
        """Run one of the host's commands, and return what it printed."""
        process = await asyncio.create_subprocess_exec(
            *(EXECUTABLE, *arguments, "--config", self._config_file()),
            env=self.environ,
            stdin=PIPE,
            stdout=PIPE,
            stderr=STDOUT,
        )
        printed = (await process.communicate(text and text.encode()))[0].decode()
        assert "Traceback" not in printed, printed
        return printed

    async def start(self, *, connect=True, **launch):
        config = self._load(Secrets())
        self._since_start = len(self.announced)
        launch = Launch(self._announce, clock=self.clock, **launch)
        gateway = await self._stack.enter_async_context(started(config, launch))
        self.core = gateway.core
        self.gateway, self.handles = gateway, gateway.handles
        if connect:
            self.running = asyncio.create_task(gateway.run())
            self._stack.push_async_callback(self._end_running)

    def _announce(self, line):
        self.announced.append(line)
        self._news.set()

    async def announcement(self, start):
        """The rest of the first line with this start that the running gateway prints."""
        async with asyncio.timeout(PATIENCE):
            while True:
                for line in self.announced[self._since_start :]:
                    if line.startswith(start):
                        return line.removeprefix(start)
                self._news.clear()
                await self._news.wait()

    async def _end_running(self):
        if not self.running.done():
            await cancel(self.running)

    async def spawn(self, *arguments, executable=EXECUTABLE, **options):
        """`stop` then ends it with SIGKILL."""
        if self.tables:
            arguments = ("serve", "--config", self._config_file(), *arguments)
        self.process = await asyncio.create_subprocess_exec(
            executable, *arguments, env=self.environ, **{"cwd": self.folder, **options}
        )
        self._stack.push_async_callback(self._kill)
        return self.process

    async def _kill(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.communicate()

    async def stop(self):
        async with asyncio.timeout(PATIENCE):
            await self._stack.aclose()
