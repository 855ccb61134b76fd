"""Updates pushed to a webhook, one at a time. Each is sent again until it gets a 2xx."""

import asyncio
import math
import re
from urllib.parse import urlsplit

import aiohttp

from turngate.tasks import Tasks
from turngate.testing.chat import Json
from turngate.testing.telegram.chats import TelegramChats
from turngate.testing.telegram.content import bad_request

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
SECRET = re.compile(r"[A-Za-z0-9_-]{0,256}")
RETRY_SECONDS = 0.02  # the real pause grows to two minutes


class Webhook(TelegramChats):
    has_webhook = False
    """Whether some program has left a webhook set, which bars polling."""
    unresolved = 0
    """How many more calls of setWebhook will find that the name does not resolve yet."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self.webhook: Json = {}
        """The arguments of the setWebhook that is in force."""
        self.pushes: list[int] = []
        """The status that each push got, or 0 if it got none."""
        self._pusher = Tasks()

    async def stop(self) -> None:
        await self._pusher.close()
        await super().stop()

    async def _set_webhook(self, arguments: Json) -> bool:
        if self.unresolved or urlsplit(arguments["url"]).hostname != "127.0.0.1":
            self.unresolved = max(0, self.unresolved - 1)
            reason = "bad webhook: Failed to resolve host: Name or service not known"
            raise bad_request(reason, violation=False)
        if not SECRET.fullmatch(arguments.get("secret_token", "")):
            raise bad_request("secret token contains unallowed characters")
        await self._delete_webhook(arguments)
        self._allowed_updates = arguments.get("allowed_updates", self._allowed_updates)
        self.has_webhook, self.webhook, self._pusher = True, arguments, Tasks()
        self._pusher.spawn(self._keep_pushing())
        return True

    async def _delete_webhook(self, arguments: Json) -> bool:
        await self._pusher.close()
        self.has_webhook, self.webhook = False, {}
        if arguments.get("drop_pending_updates"):
            self._confirm(below=math.inf)
        return True

    def _confirm(self, below: float) -> None:
        offered = self._unconfirmed - self._repeats
        self._settle({key for key in offered if self._update_id(key) < below})

    def _settle(self, confirmed: set[str]) -> None:
        self._unconfirmed -= confirmed
        self._acknowledged |= confirmed - self._presses.keys()  # a press needs its own answer

    def _update_id(self, key: str) -> int:
        return int(self._updates[key]["update_id"])

    async def _keep_pushing(self) -> None:
        while True:
            key = min(await self.until(lambda: self._unconfirmed, math.inf), key=self._update_id)
            self._repeats.discard(key)
            update = self._updates[key]
            self.pushes.append(status := await self._push(update))
            if status // 100 != 2:
                await asyncio.sleep(RETRY_SECONDS)
            elif self._updates[key] is update:  # and not an edit that came meanwhile
                self._settle({key})
            self.changed()

    async def _push(self, update: Json) -> int:
        url, secret = self.webhook["url"], self.webhook.get("secret_token")
        headers = {SECRET_HEADER: secret} if secret else {}
        try:
            async with aiohttp.request("POST", url, json=update, headers=headers) as response:
                return response.status
        except (aiohttp.ClientError, OSError):
            return 0
