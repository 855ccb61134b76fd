"""Events, presses and slash commands that Slack posts to one URL."""

import hashlib
import hmac
import json
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl

from slack_bolt.async_app import AsyncApp

from channels.slack.api import Json, Refused
from channels.slack.bolt import dispatch
from channels.slack.request_urls import RequestUrls
from turngate.stores import Write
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

IN_USE = "slack-request-url"  # for each app: the URL that Slack is known to have
MAX_AGE_SECONDS = 300  # of a signature, as Slack advises
BY_HAND = (
    "Slack must send its requests to `{url}`. At https://api.slack.com/apps, turn Socket Mode off"
    " and enter that as the Request URL under Event Subscriptions, Interactivity & Shortcuts, and"
    " Slash Commands."
)
REFUSED = (
    " Slack would not let turngate do it ({error}): check `app_id`, and generate a new"
    " `config_refresh_token`."
)


@dataclass(frozen=True, slots=True)
class Receiver:
    app: AsyncApp
    connected: Callable[[], None]
    disconnected: Callable[[], None]


class Webhook:
    def __init__(self, signing_secret: str, request_urls: RequestUrls | None) -> None:
        self._secret, self._request_urls = signing_secret.encode(), request_urls
        self._key = hashlib.sha256(self._secret).hexdigest()
        self._on_first_request: Callable[[], Awaitable[None]] | None = None
        self.listening = Listening[Receiver]()

    async def take(self, request: WebRequest) -> WebResponse:
        if not self._is_signed(request):
            return UNAUTHORIZED
        if not (receiver := self.listening.now):
            return UNAVAILABLE
        if not (payload := _payload(request)):
            return MALFORMED
        if remember := self._on_first_request:
            self._on_first_request = None
            receiver.connected()
            await remember()
        if payload.get("type") == "url_verification":
            return WebResponse(200, str(payload.get("challenge", "")))
        return OK if await dispatch(receiver.app, payload) else UNAVAILABLE

    async def publish(self, url: str, host: WebhookHost) -> str:
        receiver, refusal = await self.listening.wait(), ""
        remember = partial(host.records.commit, [Write(IN_USE, self._key, url.encode())])
        if self._request_urls:
            try:
                await self._request_urls.point_at(url, host)
            except Refused as error:
                refusal = REFUSED.format(error=error)
            else:
                await remember()
        in_use = await host.records.record(IN_USE, self._key) == url.encode()
        receiver.connected()  # in any case, so that the owner can be told
        if in_use:
            return ""
        receiver.disconnected()  # until Slack's first request, however long the owner takes
        self._on_first_request = remember
        return BY_HAND.format(url=url) + refusal

    def withdraw(self) -> None:
        self._on_first_request = None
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
