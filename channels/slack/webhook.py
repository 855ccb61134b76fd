"""Events, presses and slash commands that Slack posts to one URL."""

import hmac
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl

from slack_bolt.async_app import AsyncApp

from channels.slack.api import Json, Refused
from channels.slack.bolt import dispatch
from channels.slack.request_urls import RequestUrls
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

MAX_AGE_SECONDS = 300  # of a signature, as Slack advises
BY_HAND = (
    "Slack must send its requests to `{url}`. At https://api.slack.com/apps, turn Socket Mode off"
    " and enter that as the Request URL under Event Subscriptions, Interactivity & Shortcuts, and"
    " Slash Commands."
)


@dataclass(frozen=True, slots=True)
class Receiver:
    app: AsyncApp
    connected: Callable[[], None]
    disconnected: Callable[[], None]


class Webhook:
    def __init__(self, signing_secret: str, request_urls: RequestUrls | None) -> None:
        self._secret, self._request_urls = signing_secret.encode(), request_urls
        self.listening = Listening[Receiver]()

    async def take(self, request: WebRequest) -> WebResponse:
        if not self._is_signed(request):
            return UNAUTHORIZED
        if not (receiver := self.listening.now):
            return UNAVAILABLE
        if not (payload := _payload(request)):
            return MALFORMED
        if payload.get("type") == "url_verification":
            receiver.connected()  # the URL is being entered, so whatever came before was missed
            return WebResponse(200, str(payload.get("challenge", "")))
        return OK if await dispatch(receiver.app, payload) else UNAVAILABLE

    async def publish(self, url: str, host: WebhookHost) -> str:
        receiver, chore = await self.listening.wait(), BY_HAND.format(url=url)
        if self._request_urls:
            try:
                await self._request_urls.point_at(url, host)
                chore = ""
            except Refused as error:
                chore += (
                    f" Slack would not let turngate do it ({error}): check `app_id`, and generate a"
                    " new `config_refresh_token`."
                )
        receiver.connected()
        return chore

    def withdraw(self) -> None:
        if receiver := self.listening.now:
            receiver.disconnected()

    def _is_signed(self, request: WebRequest) -> bool:
        stamp = request.headers.get("X-Slack-Request-Timestamp", "")
        if (
            not re.fullmatch("[0-9]{1,12}", stamp)
            or abs(time.time() - int(stamp)) > MAX_AGE_SECONDS
        ):
            return False
        digest = hmac.new(self._secret, f"v0:{stamp}:".encode() + request.body, "sha256")
        return request.has_header("X-Slack-Signature", f"v0={digest.hexdigest()}")


def _payload(request: WebRequest) -> Json | None:
    """An event is JSON, a command is a form, and a press is JSON inside a form."""
    try:
        if request.headers.get("Content-Type", "").startswith("application/json"):
            payload = json.loads(request.body)
        else:
            form = dict(parse_qsl(request.body.decode(), keep_blank_values=True))
            payload = json.loads(form["payload"]) if "payload" in form else form
    except ValueError:
        return None
    return payload if isinstance(payload, dict) else None
