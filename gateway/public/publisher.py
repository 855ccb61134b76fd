"""Keeps each platform, and the owner, told of the URL at which webhooks arrive."""

import asyncio
import logging
from typing import NoReturn
from urllib.parse import quote

from gateway import people
from gateway.core import Core
from gateway.tunnel import Tunnel
from turngate.chat import ChatError
from turngate.clock import backoff
from turngate.events import NoticeGiven
from turngate.principals import GATEWAY, Role
from turngate.stores import StoreError, Write
from turngate.tasks import Tasks
from turngate.webhooks import WebhookHost, Webhooks, uses_webhook

TOLD = "webhook-told"  # by channel: the URL that its owners last heard of
REVIEW_SECONDS = 1  # between looks for a reload, or for a tunnel that is down

log = logging.getLogger(__name__)


def webhook_platforms(core: Core) -> dict[str, Webhooks]:
    """Those that are running, by channel."""
    running = {name: line.platform for name, line in core.lines.items() if name in core.mailboxes}
    return {
        name: platform
        for name, platform in running.items()
        if uses_webhook(platform) and isinstance(platform, Webhooks)
    }


class Publisher:
    def __init__(self, core: Core, tunnel: Tunnel, tasks: Tasks) -> None:
        self._core, self._tunnel, self._tasks = core, tunnel, tasks
        self._host = WebhookHost(core.store, core.clock, core.secrets.add)
        self._published: dict[tuple[str, Webhooks, str], asyncio.Task[None]] = {}
        self._announced: dict[str, str] = {}  # each URL, by its path

    async def run(self) -> NoReturn:
        try:
            while True:
                await asyncio.sleep(REVIEW_SECONDS)
                await self.review(self._tunnel.url)
        finally:
            await self.review(None)

    async def review(self, base: str | None) -> None:
        """Publish what is new, and withdraw what is gone. With no `base`, that is everything."""
        wanted: set[tuple[str, Webhooks, str]] = set()
        if base:
            for name in self._core.setup.config.hooks:
                self._announce(base, "hook", name)
            for name, platform in webhook_platforms(self._core).items():
                wanted.add((name, platform, self._announce(base, "channel", name)))
        for name, platform, url in self._published.keys() - wanted:
            self._published.pop((name, platform, url)).cancel()
            platform.withdraw()
        for new in wanted - self._published.keys():
            self._published[new] = self._tasks.spawn(self._publish(*new))

    def _announce(self, base: str, kind: str, name: str) -> str:
        path = f"/{kind}s/{quote(name, safe='')}"
        url = base.rstrip("/") + path
        if self._announced.get(path) != url:
            self._announced[path] = url
            self._core.launch.announce(f"Webhook URL of the {kind} {name}: {url}")
        return url

    async def _publish(self, name: str, platform: Webhooks, url: str) -> None:
        failures, cause = 0, ""
        while True:
            try:
                if chore := await platform.publish(url, self._host):
                    await self._ask_owners(name, url, chore)
            except (ChatError, StoreError) as error:
                if str(error) != cause:
                    log.warning("%s: %s is not registered yet: %s", name, url, error)
                failures, cause = failures + 1, str(error)
                asked = error.retry_after if isinstance(error, ChatError) else None
                await self._core.clock.sleep(asked or backoff(failures))
            else:
                return

    async def _ask_owners(self, name: str, url: str, chore: str) -> None:
        """Once for each change of URL, across restarts too."""
        core = self._core
        if await core.store.record(TOLD, name) == url.encode():
            return
        core.launch.announce(chore)
        key = f"webhook/{name}/{core.clock.now()}"

        async def tell(account: str) -> None:
            try:
                await core.tell(account, key, NoticeGiven(chore), GATEWAY)
            except ChatError as error:
                log.warning("%s could not be reached: %s", account, error)

        await asyncio.gather(*map(tell, await people.accounts(core, Role.OWNER)))
        await core.store.commit([Write(TOLD, name, url.encode())])
