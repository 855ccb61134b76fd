"""The listener, its routes, and the tunnel that leads to it."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from gateway.core import Core
from gateway.public.listener import Endpoint, listening
from gateway.public.probe import Probe
from gateway.public.publisher import Publisher, webhook_platforms
from gateway.setup import Setup
from gateway.tunnel import Tunnel
from turngate.clock import Clock
from turngate.tasks import Tasks
from turngate.webhooks import UNAVAILABLE, WebRequest, WebResponse, uses_webhook

if TYPE_CHECKING:
    from gateway.hooks import Hooks


class Public:
    def __init__(self, setup: Setup) -> None:
        self._make_tunnel = partial(Tunnel, setup.config, setup.assembly.make)
        self.tunnel = self._make_tunnel(Clock())  # checks the settings
        self.hooks = _hooks(setup)
        self._probe = Probe()

    @property
    def wiring(self) -> object:
        return self.tunnel.wiring

    @asynccontextmanager
    async def running(self, core: Core) -> AsyncIterator[None]:
        self.tunnel = tunnel = self._make_tunnel(core.clock)
        async with listening(tunnel.port, partial(self._route, core)) as url, Tasks() as tasks:
            publisher = Publisher(core, tunnel, tasks)
            tasks.spawn(publisher.run())
            tasks.spawn(tunnel.run(url, self._probe.comes_back, publisher.review))
            yield

    def _route(self, core: Core, method: str, path: str) -> Endpoint | None:
        """By the latest setup, since this listener outlives a reload.

        The peer's address plays no part: all that comes through a tunnel comes from loopback.
        """
        latest = core.setup.services.get("public")
        hooks = latest.hooks if isinstance(latest, Public) else None
        channels = core.setup.channels
        match method, path.split("/"):
            case "POST", ["", "channels", given] if name := _named(given, channels):
                if uses_webhook(channels[name]):
                    return partial(_to_channel, core, name)
            case "POST", ["", "hooks", given] if name := _named(given, core.setup.config.hooks):
                return partial(hooks.handle, core, name) if hooks else None
            case "GET", _ if self._probe.is_at(path):
                return self._probe.answer
        return None


async def _to_channel(core: Core, name: str, request: WebRequest) -> WebResponse:
    platform = webhook_platforms(core).get(name)
    return await platform.take(request) if platform else UNAVAILABLE


def _named(given: str, names: Iterable[str]) -> str | None:
    """In any letter case, though an exact match comes first."""
    alike = [name for name in names if name.casefold() == given.casefold()]
    return given if given in alike else next(iter(alike), None)


def _hooks(setup: Setup) -> "Hooks | None":
    if not setup.config.hooks:
        return None
    from gateway.hooks import Hooks

    return Hooks(setup)
