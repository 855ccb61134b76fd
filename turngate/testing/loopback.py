"""The base of every simulator: an HTTP server on 127.0.0.1 that a test can wait on."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self, TypeVar

from aiohttp import web

T = TypeVar("T")

MAX_REQUEST_BYTES = 64 * 2**20  # aiohttp's default of 1 MiB would refuse a long model context
SHUTDOWN_SECONDS = 0.01  # long polls and hung requests never end by themselves


class LoopbackServer(ABC):
    """Serves `routes()` on a free port. A handler is cancelled when its client goes away."""

    def __init__(self) -> None:
        self.url = ""
        """`http://127.0.0.1:PORT`, once started. A restart keeps the port."""
        self.violations: list[str] = []
        """Each request that the real service would have refused, and why."""
        self._port = 0
        self._runner: web.AppRunner | None = None
        self._change = asyncio.Event()

    @abstractmethod
    def routes(self, app: web.Application) -> None:
        """Add the service's endpoints to `app`."""

    async def start(self) -> None:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        self.routes(app)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=SHUTDOWN_SECONDS
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self._port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self._port}"

    async def stop(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            await runner.cleanup()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def changed(self) -> None:
        """Wake every `until()`. Call it after changing anything that a test can observe."""
        self._change.set()
        self._change = asyncio.Event()

    async def until(self, found: Callable[[], T], timeout: float = 20) -> T:
        """Return `found()` as soon as it is truthy, asking again after each `changed()`."""
        try:
            async with asyncio.timeout(timeout):
                while not (result := found()):
                    await self._change.wait()
        except TimeoutError:
            code = getattr(found, "__code__", None)
            condition = f"{code.co_filename}:{code.co_firstlineno}" if code else repr(found)
            raise TimeoutError(
                f"{type(self).__name__} waited {timeout:g} s for {condition}; {self.summary()}"
            ) from None
        return result

    def summary(self) -> str:
        """What the server has seen, to explain a wait that timed out."""
        return f"violations: {self.violations}"
