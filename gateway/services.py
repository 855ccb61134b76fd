"""Parts that run beside the channels. Each is imported only when the config calls for it."""

import pkgutil
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol

from turngate.webhooks import uses_webhook

if TYPE_CHECKING:
    from gateway.core import Core
    from gateway.setup import Setup


class Service(Protocol):
    """Made from a Setup, which raises SetupError for a mistake in its settings and does no I/O."""

    @property
    def wiring(self) -> object:
        """What it cannot change while it runs. A reload restarts it only if this has changed."""

    def running(self, core: "Core") -> AbstractAsyncContextManager[object]: ...


def _takes_requests(setup: "Setup") -> bool:
    pushed_to = map(uses_webhook, setup.channels.values())
    return bool(setup.config.hooks or setup.config.tunnel or any(pushed_to))


# By name: where each is, and whether a setup needs it.
SERVICES: dict[str, tuple[str, Callable[["Setup"], object]]] = {
    "schedules": ("gateway.schedules.service:Scheduler", lambda _: True),  # one may be stored
    "public": ("gateway.public.service:Public", _takes_requests),
    "operations": ("gateway.operations.service:Operations", lambda setup: setup.config.operations),
}


def needed(setup: "Setup") -> dict[str, Service]:
    return {
        name: pkgutil.resolve_name(location)(setup)
        for name, (location, is_needed) in SERVICES.items()
        if is_needed(setup)
    }
