"""python-telegram-bot's Bot on aiohttp, with its errors in the contract's terms."""

import warnings
from datetime import timedelta
from typing import Any

import aiohttp
from pydantic_core import to_json
from telegram import Bot, error
from telegram.request import BaseRequest, RequestData

from turngate.chat import ChatError

READ_SECONDS = 20
MISSING = ("message to edit not found", "message to delete not found")
UNREACHABLE = (
    "chat not found",
    "thread not found",
    "topic_closed",
    "topic_deleted",
    "not enough rights",
)

# Updates stay plain JSON: the typed methods would let one that the library cannot parse hold up
# all the others, and would spend more time on objects than we spend on a turn.
warnings.filterwarnings("ignore", r"Please use 'Bot\.\w+' instead of")


class BadToken(ChatError):
    pass


class Api:
    def __init__(self, token: str, url: str) -> None:
        self._request = _AiohttpRequest()
        self._bot = Bot(
            token, f"{url}/bot", request=self._request, get_updates_request=self._request
        )

    async def call(
        self, method: str, /, *, patience: float = READ_SECONDS, **arguments: Any
    ) -> Any:
        try:
            return await self._bot.do_api_request(method, arguments, read_timeout=patience)
        except error.TelegramError as raised:
            raise _translate(raised) from None

    async def close(self) -> None:
        await self._request.shutdown()


def _translate(raised: error.TelegramError) -> ChatError:
    text = raised.message.lower()
    match raised:
        case error.InvalidToken():
            return BadToken("Telegram does not accept the token", "unreachable")
        case error.RetryAfter():
            with warnings.catch_warnings(action="ignore"):  # that its type will change
                wait = raised.retry_after
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            return ChatError(raised.message, "unavailable", seconds)
        case error.Forbidden() | error.ChatMigrated():
            return ChatError(raised.message, "unreachable")
        case error.BadRequest() if any(part in text for part in MISSING):
            return ChatError(raised.message, "missing")
        case error.BadRequest() if any(part in text for part in UNREACHABLE):
            return ChatError(raised.message, "unreachable")
        case error.BadRequest():
            return ChatError(raised.message, "rejected")
        case error.Conflict():
            return ChatError(
                f"another program is using this token: {raised.message}", "unavailable"
            )
    never_sent = isinstance(raised.__cause__, aiohttp.ClientConnectorError)
    return ChatError(raised.message, "unavailable" if never_sent else "ambiguous")


class _AiohttpRequest(BaseRequest):
    """The library's own transport takes ten times the CPU under load."""

    def __init__(self) -> None:
        self._http: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> float:
        return READ_SECONDS

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        if self._http:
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
        self._http = self._http or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        )
        async with self._http.request(
            method,
            url,
            data=to_json(request_data.parameters if request_data else {}),
            headers={"Content-Type": "application/json"},
            timeout=aiohttp.ClientTimeout(read_timeout),
        ) as response:
            return response.status, await response.read()
