"""HTTP for python-telegram-bot, on aiohttp. Every URL here holds the token, so no error may."""

from typing import Any

import aiohttp
from pydantic_core import to_json
from telegram.request import BaseRequest, RequestData

from turngate import transfers
from turngate.chat import ChatError

READ_SECONDS = 20
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError)


class Transport(BaseRequest):
    """The library's own takes ten times the CPU under load."""

    def __init__(self, proxy: str | None) -> None:
        self._http = aiohttp.ClientSession(
            proxy=proxy,
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @property
    def read_timeout(self) -> float:
        return READ_SECONDS

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        await self._http.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = READ_SECONDS,
        *_: Any,
        **__: Any,
    ) -> tuple[int, bytes]:
        body, deadline = _body(request_data or RequestData()), aiohttp.ClientTimeout(read_timeout)
        async with self._http.request(method, url, data=body, timeout=deadline) as response:
            return response.status, await response.read()

    async def download(self, url: str) -> bytes:
        deadline = aiohttp.ClientTimeout(transfers.TRANSFER_SECONDS)
        try:
            async with self._http.get(url, timeout=deadline) as response:
                transfers.check_status(response.status, response.headers)
                return await transfers.collect(response.content.iter_any())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ChatError(describe(error), "unavailable") from None


def describe(error: BaseException) -> str:
    """Most of aiohttp's own messages quote the URL, or the proxy's password."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status}"
        case aiohttp.ClientConnectorError():
            return str(error)
        case TimeoutError():
            return "Telegram did not answer in time"
    return f"the connection to Telegram failed ({type(error).__name__})"


def _body(request: RequestData) -> aiohttp.FormData | aiohttp.BytesPayload:
    if not request.contains_files:
        return aiohttp.BytesPayload(to_json(request.parameters), content_type="application/json")
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, data, media_type) in request.multipart_data.items():
        form.add_field(field, data, filename=name, content_type=media_type)
    return form
