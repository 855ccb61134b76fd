"""A listener of its own for `/healthz`, `/readyz` and `/metrics`. No tunnel leads to it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST
from yarl import URL

from gateway.core import Core
from gateway.operations import readiness
from gateway.operations.metrics import Metrics
from gateway.operations.settings import OperationsSettings
from gateway.setup import Setup

SHUTDOWN_SECONDS = 1


class Operations:
    def __init__(self, setup: Setup) -> None:
        settings = OperationsSettings.of(setup.config)
        self.wiring = settings.host, settings.port
        self.url = ""  # while it listens

    @asynccontextmanager
    async def running(self, core: Core) -> AsyncIterator[None]:
        host, port = self.wiring
        if port is None:
            yield
            return
        metrics = Metrics(core)
        app = _application(core, metrics)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
        await runner.setup()
        try:
            await _listen(core, runner, host, port)
            self.url = str(URL.build(scheme="http", host=host, port=runner.addresses[0][1]))
            core.launch.announce(f"Health and metrics: {self.url}/readyz")
            with core.harness.onlookers.joined_by(metrics.count):
                yield
        finally:
            await runner.cleanup()


async def _listen(core: Core, runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host, port).start()
    except (OSError, UnicodeError) as error:
        cause = f"cannot listen on {host}, port {port} ({error}). Change `port` or `host`."
        raise core.setup.config.reader.error("operations", cause) from None


def _application(core: Core, metrics: Metrics) -> web.Application:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        problems = await readiness.problems(core)
        return web.Response(
            status=503 if problems else 200, text="\n".join(problems or ["ready"]) + "\n"
        )

    async def measured(_: web.Request) -> web.Response:
        return web.Response(body=metrics.render(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", measured)]
    )
    return app
