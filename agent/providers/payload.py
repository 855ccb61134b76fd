"""A request's body as bytes. Files are encoded piece by piece, while they are being sent."""

import asyncio
import math
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator
from typing import Any

from pydantic_core import to_json

from agent.providers.history import Json

PIECE_BYTES = 3 * 2**16  # a multiple of three, so that only a file's last piece is padded


class Base64:  # no dataclass, which `to_json` would take apart by itself
    """Stands in a body for the string that is `prefix` and then `data` in base64."""

    def __init__(self, data: bytes, prefix: str = "") -> None:
        self.data, self.prefix = data, prefix


def encode(body: Json) -> tuple[bytes | AsyncIterator[bytes], int]:
    """The body's JSON, and its length."""
    gap = secrets.token_hex()  # marks where a file goes; no text can hold it
    files: list[bytes] = []

    def plain(value: Any) -> str | Json:
        if not isinstance(value, Base64):
            return dict(value)  # a schema is any Mapping
        files.append(value.data)
        return value.prefix + gap

    text = to_json(body, fallback=plain, inf_nan_mode="null")
    if not files:
        return text, len(text)
    between = text.split(gap.encode())
    length = sum(map(len, between)) + sum(4 * math.ceil(len(file) / 3) for file in files)
    return _pieces(between, files), length


async def _pieces(between: list[bytes], files: list[bytes]) -> AsyncIterator[bytes]:
    for text, file in zip(between, [*files, b""], strict=True):
        yield text
        for start in range(0, len(file), PIECE_BYTES):
            yield b64encode(file[start : start + PIECE_BYTES])
            await asyncio.sleep(0)  # a write waits only when the socket is full
