"""The sink that sends entries to an OpenTelemetry collector, as OTLP/HTTP logs in JSON."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from turngate.audit import Entry, SinkError
from turngate.blocks import Block, setting
from turngate.proxies import proxy_for

LOGS_PATH = "/v1/logs"
REQUEST_SECONDS = 30
MAX_ANSWER_BYTES = 2**12
SEVERITY_INFO = 9  # in OpenTelemetry's log data model
REJECTED = re.compile(rb'"rejectedLogRecords"\s*:\s*"?([1-9]\d*)')

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    endpoint: str
    token: str = setting("", secret=True)
    header: str = "Authorization"
    scheme: str = "Bearer"  # the word before the token

    def __post_init__(self) -> None:
        url = URL(self.endpoint)
        if url.scheme not in ("http", "https") or not url.host or " " in self.endpoint:
            raise ValueError("endpoint must be an address that starts with http:// or https://")
        if url.user or url.password:
            raise ValueError("endpoint may not hold a login. Set token instead")
        if not re.fullmatch(r"[\w-]+ [\w-]*", f"{self.header} {self.scheme}", re.ASCII):
            raise ValueError("header and scheme must each be one word")


class OtlpSink:
    def __init__(self, settings: Settings) -> None:
        base = URL(settings.endpoint)
        path = base.path.rstrip("/").removesuffix(LOGS_PATH) + LOGS_PATH
        self._url = base.with_path(path, keep_query=True)
        self._proxy = proxy_for(str(self._url))
        credentials = f"{settings.scheme} {settings.token}".strip()
        self._headers = {settings.header: credentials} if settings.token else {}
        self._session: aiohttp.ClientSession | None = None

    async def open(self, home: Path) -> None:
        timeout = aiohttp.ClientTimeout(REQUEST_SECONDS)
        self._session = self._session or aiohttp.ClientSession(timeout=timeout, proxy=self._proxy)

    async def write(self, entries: Sequence[Entry]) -> None:
        assert self._session
        try:
            # The token goes on the request: a session's own headers are also shown to its proxy.
            async with self._session.post(
                self._url, json=_export(entries), headers=self._headers, allow_redirects=False
            ) as response:
                answer = await response.content.read(MAX_ANSWER_BYTES)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SinkError(f"{self._url.host} did not answer ({type(error).__name__}).") from None
        if not 200 <= response.status < 300:
            raise SinkError(f"{self._url.host} answered with status {response.status}.")
        if rejected := REJECTED.search(answer):  # OTLP forbids sending these again
            log.error("%s discarded %s audit entries.", self._url.host, rejected[1].decode())

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()


def _export(entries: Sequence[Entry]) -> dict[str, Any]:
    resource = {"attributes": [_attribute("service.name", "turngate")]}
    logs = {"scope": {"name": "turngate.audit"}, "logRecords": [*map(_record, entries)]}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [logs]}]}


def _record(entry: Entry) -> dict[str, Any]:
    milliseconds = round(datetime.fromisoformat(str(entry["time"])).timestamp() * 1000)
    attributes = [_attribute(f"turngate.{key}", value) for key, value in entry.items()]
    return {
        "timeUnixNano": str(milliseconds * 10**6),
        "severityNumber": SEVERITY_INFO,
        "severityText": "INFO",
        "body": {"stringValue": entry["kind"]},
        "attributes": [_attribute("log.record.uid", entry["hash"]), *attributes],
    }


def _attribute(key: str, value: str | int) -> dict[str, Any]:
    kind = "intValue" if isinstance(value, int) else "stringValue"
    return {"key": key, "value": {kind: str(value)}}


BLOCK = Block(Settings, OtlpSink)
