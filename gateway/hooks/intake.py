"""Takes a hook's request as far as the store, or says why not."""

import hashlib
import logging
import math
from collections import deque

from pydantic_core import from_json

from gateway import triggers
from gateway.core import Core, Trigger
from gateway.hooks import settings
from gateway.hooks.payload import HEADER, Payload
from gateway.hooks.schemes import SCHEMES
from gateway.setup import Setup
from session.harness import random_id
from session.steps import Backlog
from turngate.chat import ChatError
from turngate.events import InputReceived
from turngate.principals import Principal
from turngate.stores import Conflict, StoreError, Write
from turngate.webhooks import UNAUTHORIZED, UNAVAILABLE, WebRequest, WebResponse

DELIVERIES = "hook-delivery"
MINUTE = 60

ACCEPTED = WebResponse(202, "Accepted.")
REPEATED = WebResponse(200, "Already received.")
FILTERED = WebResponse(200, "Ignored: it does not match `when`.")
NOT_JSON = WebResponse(400, "The body must be JSON.")
TOO_LARGE = WebResponse(413, "Too large.")
BACKED_UP = WebResponse(429, "Too much is waiting in the conversation.", retry_after=MINUTE)

log = logging.getLogger(__name__)


class Hooks:
    def __init__(self, setup: Setup) -> None:
        self._hooks = {name: Hook(name, settings.read(setup, name)) for name in setup.config.hooks}

    async def handle(self, core: Core, name: str, request: WebRequest) -> WebResponse:
        try:
            return await self._hooks[name].handle(core, request)
        except Backlog as error:
            log.warning("The hook %s refused a request: %s.", name, error)
            return BACKED_UP
        except (ChatError, StoreError) as error:
            log.warning("The hook %s could not take a request: %s", name, error)
            return UNAVAILABLE


class Hook:
    def __init__(self, name: str, given: settings.HookSettings) -> None:
        self._name, self._settings, self._scheme = name, given, SCHEMES[given.verify]
        self._taken_at = deque[float]()  # in the last minute

    async def handle(self, core: Core, request: WebRequest) -> WebResponse:
        hook, now = self._settings, core.clock.now()
        if len(request.body) > hook.max_bytes:
            return TOO_LARGE
        proof = request.headers.get(hook.signature_header, "").strip()
        if not self._scheme.is_authentic(proof, request.body, hook.secret, now):
            return UNAUTHORIZED
        try:
            payload = Payload(request.headers, from_json(request.body or b"{}"))
        except ValueError:
            return NOT_JSON
        if not payload.matches(hook.when):
            return FILTERED
        keys = self._keys(payload, request.body)
        if await _has_seen(core, keys):
            return REPEATED
        if wait := self._take_turn(now):
            return WebResponse(429, "Too many requests.", retry_after=wait)
        try:
            is_new = await triggers.send(core, hook.to, self._trigger(core, payload, keys))
        except Conflict:  # its twin may have come at the same moment
            return REPEATED if await _has_seen(core, keys) else UNAVAILABLE
        return ACCEPTED if is_new else REPEATED

    def _keys(self, payload: Payload, body: bytes) -> list[str]:
        """No header is signed, so a signed body is a repeat under any id."""
        header = self._settings.id_header
        marks = {"body": body} if self._scheme.signs_body else {}
        if delivery := payload.at(HEADER + header if header else "id"):
            marks["id"] = str(delivery).encode(errors="replace")
        return [f"{self._name}/{k}/{hashlib.sha256(v).hexdigest()}" for k, v in marks.items()]

    def _take_turn(self, now: float) -> int:
        """Counts a request, or returns the seconds until there is room for one."""
        while self._taken_at and self._taken_at[0] <= now - MINUTE:
            self._taken_at.popleft()
        if len(self._taken_at) >= self._settings.per_minute:
            return math.ceil(self._taken_at[0] + MINUTE - now)
        self._taken_at.append(now)
        return 0

    def _trigger(self, core: Core, payload: Payload, keys: list[str]) -> Trigger:
        sender = Principal("hook", self._name, f"the hook {self._name}", "service")
        text = payload.prompt(self._name, self._settings.prompt, core.secrets.mask)
        fact = InputReceived(text, guest=True, trigger=sender.account, tools=self._settings.tools)
        marks = [Write(DELIVERIES, key, b"", expected=None) for key in keys]
        return Trigger(f"{sender.account}/{random_id()}", fact, sender, marks)


async def _has_seen(core: Core, keys: list[str]) -> bool:
    marks = [await core.store.record(DELIVERIES, key) for key in keys]
    return any(mark is not None for mark in marks)
