"""One streamed request to a model's server: connections, deadlines and what can go wrong."""

import asyncio
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from weakref import WeakSet

import aiohttp
from yarl import URL

from agent.providers.draft import Draft, Text
from agent.providers.failures import BAD_URL, Failure, Kind, retry_after
from agent.providers.history import Json
from agent.providers.payload import encode
from agent.providers.settings import HttpSettings
from agent.providers.sse import EventParser
from turngate.blocks import SetupError
from turngate.providers import ModelReply, OnDelta, ProviderError
from turngate.proxies import proxy_for
from turngate.tools import MASK

CONNECT_SECONDS = 30
IDLE_SECONDS = 120  # a connection outlasts the pause between a person's messages
LINGER_SECONDS = 2  # for the end of the body, after the last event
MAX_ERROR_BYTES = 16 * 2**10
MAX_QUOTE_CHARS = 300
MIN_SECRET_CHARS = 4  # masking a stand-in key such as "x" would only garble the text

NO_KEY = "There is no API key. Set `{variable}` and restart, or set `api_key` under {table}."
BROKE_OFF = "The model's reply broke off."
# What reading JSON of the wrong shape raises.
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True, slots=True)
class Api:
    name: str
    key_variable: str
    official_url: str
    path: str
    headers: Callable[[str], Mapping[str, str]]  # given the key, which may be empty


class Endpoint:
    def __init__(self, api: Api, settings: HttpSettings) -> None:
        base, key = URL(settings.base_url), settings.api_key.strip()
        self.host = base.host_port_subcomponent or ""
        self._api = api
        self._url = base.with_user(None).with_path(
            base.raw_path.rstrip("/") + api.path, encoded=True, keep_query=True
        )
        self._stall_timeout = settings.stall_timeout
        self._lacks_key = not key and base.host == URL(api.official_url).host
        self._headers = {"Content-Type": "application/json", **api.headers(key)}
        self._secrets = {key, *_credentials(base), *base.query.values()}
        if base.user or base.password:
            login = b64encode(f"{base.user or ''}:{base.password or ''}".encode()).decode()
            self._headers["Authorization"] = f"Basic {login}"
            self._secrets.add(login)
        self._session: aiohttp.ClientSession | None = None
        self._lingering: WeakSet[aiohttp.ClientResponse] = WeakSet()

    async def complete(self, body: Json, draft: Draft, on_delta: OnDelta) -> ModelReply:
        if self._lacks_key:
            raise self._error("setup", NO_KEY)
        try:
            async with asyncio.timeout(self._stall_timeout) as deadline:
                await self._exchange(body, draft, on_delta, deadline)
        except Failure as failure:
            raise self._error(*failure.diagnose(), failure.words(), failure.retry_after) from None
        except aiohttp.ClientSSLError as error:
            advice = f"No secure connection to the model's server could be made. {BAD_URL}"
            raise self._error("setup", advice, str(error)) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            advice = f"The model's server cannot be reached. Is it running? {BAD_URL}"
            raise self._error("transient", advice, str(error)) from None
        except aiohttp.ClientPayloadError:
            raise self._error("transient", BROKE_OFF) from None
        except aiohttp.ClientError as error:
            advice = "The connection to the model's server failed."
            raise self._error("transient", advice, str(error)) from None
        except TimeoutError:
            advice = f"The model said nothing for {self._stall_timeout:g} seconds."
            raise self._error("transient", advice) from None
        return draft.finish()

    async def close(self) -> None:
        for response in list(self._lingering):
            response.close()
        session, self._session = self._session, None
        if session:
            await session.close()

    async def _exchange(
        self, body: Json, draft: Draft, on_delta: OnDelta, deadline: asyncio.Timeout
    ) -> None:
        self._session = self._session or self._open()
        payload, length = encode(body)
        headers = {**self._headers, "Content-Length": str(length)}
        # The key goes on the request: a session's own headers are also shown to its proxy.
        response = await self._session.post(
            self._url, data=payload, headers=headers, allow_redirects=False
        )
        try:
            await _require_stream(response)
            await self._follow(response.content, draft, on_delta, deadline)
        except BaseException:
            response.close()  # which also tells the server to stop generating
            raise
        self._linger(response)

    async def _follow(
        self, body: aiohttp.StreamReader, draft: Draft, on_delta: OnDelta, deadline: asyncio.Timeout
    ) -> None:
        """Waits only for more bytes, so a reply that arrives whole is never seen half done."""
        parser = EventParser()
        while chunk := await body.readany():
            size = draft.size
            self._read(parser.feed(chunk), draft)
            for delta in draft.deltas:
                on_delta(*delta)
            draft.deltas.clear()
            if draft.ended:
                return
            if draft.size > size:
                deadline.reschedule(asyncio.get_running_loop().time() + self._stall_timeout)
        if not draft.stop:  # some servers give a reason for stopping, but no last event
            raise self._error("transient", BROKE_OFF)

    def _read(self, events: list[str], draft: Draft) -> None:
        for data in events:
            try:
                draft.read(data)
            except MALFORMED:
                advice = "The model's server sent an event that cannot be read."
                raise self._error("transient", advice, data) from None
            if draft.ended:
                return

    def _linger(self, response: aiohttp.ClientResponse) -> None:
        """Let the body end unwatched: aiohttp then puts its connection back in the pool."""
        if not response.content.is_eof():
            timer = asyncio.get_running_loop().call_later(LINGER_SECONDS, response.close)
            response.content.on_eof(timer.cancel)
            self._lingering.add(response)

    def _open(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            proxy=self._proxy(),
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        )

    def _proxy(self) -> URL | None:
        try:
            address = proxy_for(str(self._url))
        except SetupError as error:
            raise self._error("setup", str(error)) from None
        if not address:
            return None
        self._secrets |= _credentials(URL(address))
        return URL(address)

    def _error(
        self, kind: Kind, advice: str, words: str = "", wait: float | None = None
    ) -> ProviderError:
        """Our advice, then the other side's words as a short code span that holds no secret."""
        table = f"`[providers.{self._api.name}]`"
        message = advice.format(table=table, variable=self._api.key_variable)
        for secret in sorted(self._secrets, key=len, reverse=True):
            if len(secret) >= MIN_SECRET_CHARS:
                words = words.replace(secret, MASK)
        if quote := " ".join(words.replace("`", "'").split()):
            cut = "…" if len(quote) > MAX_QUOTE_CHARS else ""
            message += f"\n\n`{Text(quote[:MAX_QUOTE_CHARS]).finish()}{cut}`"
        return ProviderError(message, kind, wait)


def _credentials(url: URL) -> set[str]:
    return {part for part in (url.user, url.raw_user, url.password, url.raw_password) if part}


async def _require_stream(response: aiohttp.ClientResponse) -> None:
    if response.status == 200 and response.content_type == "text/event-stream":
        return
    try:
        body = await response.content.readexactly(MAX_ERROR_BYTES)
    except asyncio.IncompleteReadError as short:
        body = short.partial
    raise Failure(response.status, body.decode(errors="replace"), retry_after(response.headers))
