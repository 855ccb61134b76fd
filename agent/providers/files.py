"""Which files a model is shown. One that it refuses stays in the history, so we do without it.

No list says which models take which files, and a refusal seldom names the culprit. So we ask again
with fewer, and remember the messages whose files had to go.
"""

import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from agent.providers.failures import CRASHED
from turngate.messages import File, Message, UserMessage
from turngate.providers import ModelReply, ModelRequest, OnDelta, ProviderError

IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
PDF = "application/pdf"
NOT_SHOWN = "[You could not be shown {names}: the model's server did not accept it.]"
SUSPECT_CRASHES = 3  # in a row; some servers answer a file that they cannot decode with a 500
MAX_REMEMBERED = 10_000  # to forget one costs only a refused request

T = TypeVar("T")

log = logging.getLogger(__name__)


def attached(message: UserMessage, request: ModelRequest) -> list[tuple[File, bytes]]:
    return [
        (file, request.blobs[file.digest])
        for file in message.files
        if file.digest in request.blobs and file.media_type in (PDF, *IMAGE_TYPES)
    ]


class FileFallback:
    """Wraps a provider's way of asking. What it remembers, it keeps as hashes."""

    def __init__(self, ask: Callable[[ModelRequest, OnDelta], Awaitable[ModelReply]]) -> None:
        self._ask = ask
        self._refused: dict[int, None] = {}  # by model and message
        self._crashes: dict[int, int] = {}  # by model and all the messages that offer files

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> ModelReply:
        offered = [
            message
            for message in request.messages
            if message.role == "user"
            and attached(message, request)
            and hash((request.model, message)) not in self._refused
        ]
        attempt = hash((request.model, *offered))
        for shown in _selections(offered):
            try:
                reply = await self._ask(_showing(request, shown), on_delta)
                break
            except ProviderError as error:
                if not shown or not self._may_be_the_files(error, attempt):
                    raise
                log.info("Asking the model again with fewer files: %s", error)
        self._crashes.pop(attempt, None)
        for message in set(offered) - set(shown):
            _remember(self._refused, hash((request.model, message)), None)
        return reply

    def _may_be_the_files(self, error: ProviderError, attempt: int) -> bool:
        if not str(error).startswith(CRASHED):
            return error.kind == "request"
        _remember(self._crashes, attempt, self._crashes.get(attempt, 0) + 1)
        return self._crashes[attempt] >= SUSPECT_CRASHES


def _selections(offered: Sequence[UserMessage]) -> Sequence[Sequence[UserMessage]]:
    """Whose files to try, best first: all, only the latest, all but the latest, none."""
    if len(offered) > 1:
        return offered, offered[-1:], offered[:-1], ()
    return offered, ()


def _showing(request: ModelRequest, shown: Collection[UserMessage]) -> ModelRequest:
    def adapt(message: Message) -> Message:
        if message.role != "user" or message in shown or not (files := attached(message, request)):
            return message
        note = NOT_SHOWN.format(names=", ".join(file.name for file, _ in files))
        return UserMessage(f"{message.text}\n{note}")

    if not request.blobs:
        return request
    return replace(request, messages=[adapt(message) for message in request.messages])


def _remember(memory: dict[int, T], key: int, value: T) -> None:
    memory[key] = value
    if len(memory) > MAX_REMEMBERED:
        del memory[next(iter(memory))]
