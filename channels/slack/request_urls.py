"""Changes the URLs in the app's manifest, with a configuration token.

Such a token lasts 12 hours, and its refresh token works once. So the one in the config only begins
a chain, whose latest pair is a record. That is sealed with the first token, so that a copy of the
store or a backup does not give it away.
"""

import asyncio
import base64
import copy
import hashlib
import hmac
import json
import logging
from typing import TYPE_CHECKING

from slack_sdk.web.async_client import AsyncWebClient

from channels.slack.api import Api, Json, checked
from turngate.stores import Write
from turngate.tasks import Tasks
from turngate.webhooks import WebhookHost

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

PAIRS = "slack-config-token"  # by the digest of the refresh token that began each chain
MARGIN_SECONDS = 600  # a token this close to its end is replaced

library_log = logging.Logger("slack_sdk", logging.WARNING)  # at DEBUG it would show a new pair


class RequestUrls:
    def __init__(self, api: Api, app_id: str, refresh_token: str, tasks: Tasks) -> None:
        self._api, self._app_id, self._tasks = api, app_id, tasks
        self._key = hashlib.sha256(refresh_token.encode()).hexdigest()
        self._seal = _seal(refresh_token)
        self._first_pair: Json = {"token": "", "refresh_token": refresh_token, "exp": 0}
        self._unsaved: Json | None = None  # held for the next try, if the store refuses it
        self._rotating = asyncio.Lock()

    async def point_at(self, url: str, host: WebhookHost) -> None:
        # Cut short, a rotation would spend the old pair and lose the new.
        token = await asyncio.shield(self._tasks.spawn(self._token(host), awaited=True))
        exported = await self._call("apps.manifest.export", token, app_id=self._app_id)
        if (manifest := _pointed(exported["manifest"], url)) != exported["manifest"]:
            text = json.dumps(manifest)
            await self._call("apps.manifest.update", token, app_id=self._app_id, manifest=text)

    async def settle(self) -> None:
        """Wait for a rotation that is under way."""
        async with self._rotating:
            pass

    async def _token(self, host: WebhookHost) -> str:
        async with self._rotating:
            stored = await host.records.record(PAIRS, self._key)
            saved = json.loads(self._seal.decrypt(stored)) if stored else self._first_pair
            pair = self._unsaved or saved
            if pair["exp"] < host.clock.now() + MARGIN_SECONDS:
                new = await self._call("tooling.tokens.rotate", refresh_token=pair["refresh_token"])
                pair = self._unsaved = {key: new[key] for key in pair}
            host.add_secret(pair["token"])
            host.add_secret(pair["refresh_token"])
            if self._unsaved:
                sealed = self._seal.encrypt(json.dumps(pair).encode())
                await host.records.commit([Write(PAIRS, self._key, sealed)])
                self._unsaved = None
            return str(pair["token"])

    async def _call(self, method: str, token: str | None = None, /, **form: str) -> Json:
        api = self._api
        web = AsyncWebClient(
            token, api.url, session=api.http, logger=library_log, retry_handlers=[]
        )
        return await checked(web.api_call(method, data=form))


def _seal(refresh_token: str) -> "Fernet":
    from cryptography.fernet import Fernet  # which few setups need

    key = hmac.digest(refresh_token.encode(), PAIRS.encode(), "sha256")
    return Fernet(base64.urlsafe_b64encode(key))


def _pointed(manifest: Json, url: str) -> Json:
    """An update replaces the whole manifest, so all else is kept as it is."""
    manifest = copy.deepcopy(manifest)
    settings = manifest.setdefault("settings", {})
    settings["socket_mode_enabled"] = False
    settings.setdefault("event_subscriptions", {})["request_url"] = url
    settings.setdefault("interactivity", {}).update(is_enabled=True, request_url=url)
    for command in manifest.get("features", {}).get("slash_commands", ()):
        command["url"] = url
    return manifest
