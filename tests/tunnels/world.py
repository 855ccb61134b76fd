"""A local listener, a supervised tunnel to it, and a stranger who calls the public URL."""

import asyncio
import contextlib
import os
import shlex
import sys
from pathlib import Path

import aiohttp
import tomlkit
from yarl import URL

from config.files import load
from config.secrets import Secrets
from gateway.assembly import Assembly
from gateway.registry import Registry
from gateway.tunnel import Tunnel
from tests.support.clock import SkippingClock
from turngate.tasks import Tasks

TOKEN = "dummy-tunnel-token-0123"
GREETING = "the local listener"
DEADLINE_SECONDS = 20


def tunnel_in(folder, clock):
    environ = {
        "HOME": str(folder),
        "TURNGATE_HOME": str(folder / "home"),
        "PATH": f"{folder}:{os.defpath}",
        "OPENAI_API_KEY": "dummy-model-key",
    }
    config = load(folder / "config.toml", environ, Secrets(), system=folder / "no-system.toml")
    return Tunnel(config, Assembly(config, Registry()).make, clock)


class SteppedClock(SkippingClock):
    """Moves only when the test lets the supervisor's current pause end."""

    def __init__(self):
        super().__init__()
        self.waits = []
        self.paused = asyncio.Event()

    async def sleep(self, seconds):
        self.waits.append(seconds)
        self.paused.set()
        try:
            await self._moved.wait()
        finally:
            self.paused.clear()

    def step(self):
        self.paused.clear()
        self.skip(self.waits[-1])


class World(contextlib.AsyncExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.clock = folder, SteppedClock()
        self.urls = []
        self.reachable = True

    async def listen(self):
        server = await self.enter_async_context(await asyncio.start_server(greet, "127.0.0.1"))
        self.port = server.sockets[0].getsockname()[1]
        self.local_url = f"http://127.0.0.1:{self.port}"

    def install(self, name):
        """The stand-in for a program, on the PATH."""
        source = Path(__file__).with_name("stand_in.py").read_text()
        (self.folder / "stand-ins").mkdir(exist_ok=True)
        (script := self.folder / "stand-ins" / name).write_text(source)
        self.wrap(name, sys.executable, "-IS", script)
        self.tell("origin", self.local_url)

    def wrap(self, name, *command):
        """A program on the PATH that notes its process id, and then becomes `command`."""
        pid, command = shlex.quote(str(self.folder / "pid")), shlex.join(map(str, command))
        (self.folder / name).write_text(f'#!/bin/sh\necho $$ > {pid}\nexec {command} "$@"\n')
        (self.folder / name).chmod(0o755)

    def tell(self, name, text):
        (self.folder / "stand-ins" / name).write_text(text)

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def configure(self, table):
        (self.folder / "config.toml").write_text(tomlkit.dumps({"tunnel": table}))
        self.tunnel = tunnel_in(self.folder, self.clock)
        return self.tunnel

    async def start(self, table):
        self.configure(table)
        self.tasks = await self.enter_async_context(Tasks())
        self.tasks.spawn(self.tunnel.run(self.local_url, self.probe, self.on_url))

    async def on_url(self, url):
        self.urls.append(url)

    async def probe(self, url):
        """Only ever calls loopback: a stand-in's names are looked up in its folder."""
        target = URL(url)
        if target.host != "127.0.0.1":
            port = int((self.folder / "stand-ins" / target.host).read_text())
            target = URL.build(scheme="http", host="127.0.0.1", port=port)
        with contextlib.suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", target) as response:
                return self.reachable and await response.text() == GREETING
        return False

    async def until(self, condition):
        """Let the supervisor's pauses pass, until it rests with the condition true."""
        async with asyncio.timeout(DEADLINE_SECONDS):
            while await self.clock.paused.wait():
                if not self.clock.paused.is_set():
                    continue
                if condition():
                    return
                self.clock.step()

    async def until_open(self):
        await self.until(lambda: self.tunnel.url)

    async def until_problem(self, text):
        await self.until(lambda: text in self.tunnel.problem)


async def greet(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(f"HTTP/1.0 200 OK\r\n\r\n{GREETING}".encode())
