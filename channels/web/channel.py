"""Opens the port, and serves the page and its API on it."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from aiohttp import web
from pydantic import Field

from channels.web import api, guards, page
from channels.web.logins import Logins
from turngate.blocks import SetupError
from turngate.channels import ChannelHost
from turngate.clock import Clock

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 18764  # a browser keeps a login for one port, so it should seldom change
SHUTDOWN_SECONDS = 0.01  # streams never end by themselves, and the page repeats what is cut off


@dataclass(frozen=True, slots=True)
class Settings:
    port: Annotated[int, Field(ge=0, le=65535)] | None = None


@dataclass(frozen=True, slots=True)
class Serving:
    runner: web.AppRunner

    async def wait(self) -> None:
        await asyncio.Event().wait()

    async def stop(self) -> None:
        await self.runner.cleanup()


class Web:
    name = "web"

    def __init__(self, settings: Settings) -> None:
        self._port = settings.port

    async def start(self, host: ChannelHost) -> Serving:
        listener, clock = _listen(self._port), Clock()
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        logins = Logins(host.records, clock, lambda code: host.announce(f"Chat: {url}#{code}"))
        app = web.Application(client_max_size=api.MAX_BODY_BYTES)
        guards.install(app)
        app.add_routes([*page.routes(), *api.Api(host, logins, clock).routes()])
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=SHUTDOWN_SECONDS
        )
        await runner.setup()
        await web.SockSite(runner, listener).start()
        logins.invite()
        return Serving(runner)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, DEFAULT_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise SetupError(
            f"The chat page cannot listen: {error.strerror}. Change `port` under [channels.web],"
            " or remove it to take a free one."
        ) from None
