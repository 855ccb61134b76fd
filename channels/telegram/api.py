"""python-telegram-bot's Bot, with its errors in the contract's terms."""

import warnings
from datetime import timedelta
from functools import cached_property
from typing import Any

from telegram import Bot, error

from channels.telegram.transport import NEVER_SENT, READ_SECONDS, Transport, describe
from turngate.chat import ChatError
from turngate.proxies import proxy_for

Json = dict[str, Any]

MISSING = ("message to edit not found", "message to delete not found")
TOPIC_GONE = ("thread not found", "topic_deleted")
UNREACHABLE = ("chat not found", "topic_closed", "not enough rights")
RIVAL = "another program is reading this bot's messages. Stop it, or give each a bot of its own"

# Updates stay plain JSON: the typed methods would let one that the library cannot parse hold up
# all the others, and would spend more time on objects than we spend on a turn.
warnings.filterwarnings("ignore", r"Please use 'Bot\.\w+' instead of")


class BadToken(ChatError):
    """Also what a server answers to a method that it does not have."""


class TopicGone(ChatError):
    pass


class WebhookActive(ChatError):
    pass


class Migrated(ChatError):
    """The group has become a supergroup, with the id `chat`."""

    def __init__(self, chat: int) -> None:
        super().__init__(f"the group has moved to {chat}", "missing")  # its messages stay behind
        self.chat = chat


class Api:
    def __init__(self, token: str, url: str) -> None:
        self._token, self._url = token, url
        self._transport: Transport | None = None

    @cached_property
    def _bot(self) -> Bot:
        """Made at the first call, where a bad proxy stops this channel and no other."""
        request = self._open()
        return Bot(self._token, f"{self._url}/bot", request=request, get_updates_request=request)

    def _open(self) -> Transport:
        self._transport = self._transport or Transport(proxy_for(self._url))
        return self._transport

    async def call(
        self, method: str, /, *, patience: float = READ_SECONDS, **arguments: Any
    ) -> Any:
        try:
            return await self._bot.do_api_request(method, arguments, read_timeout=patience)
        except error.TelegramError as raised:
            raise _translate(raised) from None

    async def download(self, file_id: str) -> bytes:
        file = await self.call("getFile", file_id=file_id)
        if "file_path" not in file:
            raise ChatError("Telegram no longer has the file", "rejected")
        return await self._open().download(f"{self._url}/file/bot{self._token}/{file['file_path']}")

    async def close(self) -> None:
        if self._transport:
            await self._transport.shutdown()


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
        case error.ChatMigrated():
            return Migrated(raised.new_chat_id)
        case error.Forbidden():
            return ChatError(raised.message, "unreachable")
        case error.BadRequest() if any(part in text for part in MISSING):
            return ChatError(raised.message, "missing")
        case error.BadRequest() if any(part in text for part in TOPIC_GONE):
            return TopicGone(raised.message, "unreachable")
        case error.BadRequest() if any(part in text for part in UNREACHABLE):
            return ChatError(raised.message, "unreachable")
        case error.BadRequest():
            return ChatError(raised.message, "rejected")
        case error.Conflict() if "webhook is active" in text:
            return WebhookActive(raised.message, "unavailable")
        case error.Conflict():
            return ChatError(RIVAL, "unavailable")
    cause = raised.__cause__
    if cause is None or isinstance(cause, error.TelegramError):  # the server did answer
        return ChatError(raised.message.partition(". Parsing")[0], "ambiguous")  # less its page
    return ChatError(
        describe(cause), "unavailable" if isinstance(cause, NEVER_SENT) else "ambiguous"
    )
