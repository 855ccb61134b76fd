"""Updates that Telegram pushes. It keeps each, and sends it again, until it gets a 200."""

import hmac
import json

from channels.telegram.api import Api
from channels.telegram.receiver import UPDATE_KINDS, Receiver
from turngate.webhooks import (
    MALFORMED,
    OK,
    UNAUTHORIZED,
    UNAVAILABLE,
    Listening,
    WebhookHost,
    WebRequest,
    WebResponse,
)

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"


class Webhook:
    def __init__(self, api: Api, token: str) -> None:
        self._api = api
        # The same after a restart, and no way back to the token for a tunnel that sees it.
        self._secret = hmac.new(token.encode(), b"turngate webhook", "sha256").hexdigest()
        self.listening = Listening[Receiver]()

    async def take(self, request: WebRequest) -> WebResponse:
        if not request.has_header(SECRET_HEADER, self._secret):
            return UNAUTHORIZED
        if not (receiver := self.listening.now):
            return UNAVAILABLE
        try:
            update = json.loads(request.body)
        except ValueError:
            return MALFORMED
        if not (isinstance(update, dict) and "update_id" in update):
            return MALFORMED
        await receiver.handle(update)
        return OK

    async def publish(self, url: str, host: WebhookHost) -> str:
        host.add_secret(self._secret)
        receiver = await self.listening.wait()
        await self._api.call(
            "setWebhook",
            url=url,
            secret_token=self._secret,
            allowed_updates=UPDATE_KINDS,
            max_connections=1,  # with more, one message could overtake another
        )
        receiver.connected()
        return ""

    def withdraw(self) -> None:
        """The webhook stays set, and Telegram holds what it cannot deliver."""
        if receiver := self.listening.now:
            receiver.disconnected()
