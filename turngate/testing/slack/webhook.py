"""Signed requests in place of Socket Mode, and the manifest that says where they go."""

import asyncio
import hmac
import json
import time
import uuid
from urllib.parse import urlencode, urlsplit

import aiohttp

from turngate.tasks import Tasks
from turngate.testing.chat import Json
from turngate.testing.slack.content import refuse
from turngate.testing.slack.sockets import APP_ID, Envelope, SocketMode

SIGNING_SECRET = "simulated-slack-signing-secret"
REFRESH_TOKEN = "xoxe-1-simulated-refresh-token"
CONFIG_TOKEN_SECONDS = 12 * 3600
RETRY_PAUSES = (0, 0.02, 0.1)  # for events only. The real ones are 0, 1 and 5 minutes
JSON, FORM = "application/json", "application/x-www-form-urlencoded"


def signed(body: bytes, secret: str = SIGNING_SECRET, age: float = 0) -> dict[str, str]:
    """The headers with which Slack vouches for a body."""
    stamp = str(int(time.time() - age))
    digest = hmac.new(secret.encode(), f"v0:{stamp}:".encode() + body, "sha256").hexdigest()
    return {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={digest}"}


class Webhook(SocketMode):
    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self.manifest: Json = {
            "display_information": {"name": "turngate"},
            "features": {"slash_commands": [{"command": "/turngate"}]},
            "settings": {"socket_mode_enabled": True, "event_subscriptions": {}},
        }
        self.pushes: list[int] = []
        """The status that each request got, or 0 if it got none."""
        self.refresh_token, self.config_token = REFRESH_TOKEN, ""
        """The only pair that works."""
        self._pushers = Tasks()

    @property
    def connected(self) -> bool:
        return super().connected or not self.manifest["settings"]["socket_mode_enabled"]

    async def enter_url(self, url: str) -> None:
        """The owner turns Socket Mode off, and pastes one URL into each of the app's pages."""
        await self._verify(url)
        settings = self.manifest["settings"]
        settings["socket_mode_enabled"] = False
        settings["event_subscriptions"]["request_url"] = url
        settings["interactivity"] = {"is_enabled": True, "request_url": url}
        self.manifest["features"]["slash_commands"][0]["url"] = url
        self.changed()

    async def stop(self) -> None:
        await self._pushers.close()
        self._pushers = Tasks()
        await super().stop()

    async def _rotate(self, arguments: Json) -> Json:
        if arguments["refresh_token"] != self.refresh_token:
            raise refuse("invalid_refresh_token", violation=False)
        self.refresh_token = f"xoxe-1-{uuid.uuid4().hex}"
        self.config_token = f"xoxe.xoxp-1-{uuid.uuid4().hex}"
        expiry = int(time.time()) + CONFIG_TOKEN_SECONDS
        return {"token": self.config_token, "refresh_token": self.refresh_token, "exp": expiry}

    async def _export_manifest(self, arguments: Json) -> Json:
        _check_app(arguments)
        return {"manifest": self.manifest}

    async def _update_manifest(self, arguments: Json) -> Json:
        _check_app(arguments)
        manifest = json.loads(arguments["manifest"])
        if "display_information" not in manifest:
            raise refuse("invalid_manifest")
        if not manifest["settings"]["socket_mode_enabled"]:
            await self._verify(manifest["settings"]["event_subscriptions"]["request_url"])
        self.manifest = manifest
        return {"app_id": APP_ID}

    async def _verify(self, url: str) -> None:
        challenge = uuid.uuid4().hex
        body = json.dumps({"type": "url_verification", "challenge": challenge})
        if await self._request(url, body, {"Content-Type": JSON}) != (200, challenge):
            raise refuse("invalid_manifest", violation=False)

    async def _send(self, envelope: Envelope) -> None:
        if self.manifest["settings"]["socket_mode_enabled"]:
            await super()._send(envelope)
        else:
            self._pushers.spawn(self._push(envelope))

    async def _push(self, envelope: Envelope) -> None:
        for attempt, pause in enumerate((0, *RETRY_PAUSES)):
            await asyncio.sleep(pause)
            url, body, media_type = self._encode(envelope)
            retry = {"X-Slack-Retry-Num": str(attempt)} if attempt else {}
            status, _ = await self._request(url, body, {"Content-Type": media_type} | retry)
            self.pushes.append(status)
            if status == 200:
                self._settle(envelope)
            self.changed()
            if status == 200 or envelope.type != "events_api":
                return

    def _encode(self, envelope: Envelope) -> tuple[str, str, str]:
        """Its URL, body and media type."""
        settings, text = self.manifest["settings"], json.dumps(envelope.payload)
        match envelope.type:
            case "events_api":
                return settings["event_subscriptions"]["request_url"], text, JSON
            case "interactive":
                return settings["interactivity"]["request_url"], urlencode({"payload": text}), FORM
        command = self.manifest["features"]["slash_commands"][0]
        return command["url"], urlencode(envelope.payload), FORM

    async def _request(self, url: str, text: str, headers: dict[str, str]) -> tuple[int, str]:
        if urlsplit(url).hostname != "127.0.0.1":  # a test must not reach out
            return 0, ""
        headers = headers | signed(body := text.encode())
        try:
            async with aiohttp.request("POST", url, data=body, headers=headers) as response:
                return response.status, await response.text()
        except (aiohttp.ClientError, OSError):
            return 0, ""


def _check_app(arguments: Json) -> None:
    if arguments["app_id"] != APP_ID:
        raise refuse("app_not_found", violation=False)
