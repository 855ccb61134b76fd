"""What a chat platform's file transfers have in common, whichever HTTP client makes them."""

from collections.abc import AsyncIterable, Mapping

from turngate.chat import ChatError

MAX_DOWNLOAD_BYTES = 20 * 2**20  # Telegram's, the lowest
TRANSFER_SECONDS = 120  # for a whole file


def check_size(size: int) -> None:
    if size > MAX_DOWNLOAD_BYTES:
        raise ChatError(f"the limit is {MAX_DOWNLOAD_BYTES >> 20} MiB", "rejected")


def check_status(status: int, headers: Mapping[str, str]) -> None:
    if status == 200:
        return
    reason, wait = f"the file's host answered {status}", headers.get("Retry-After", "")
    if status < 500 and status != 429:
        raise ChatError(reason, "rejected")
    raise ChatError(reason, "unavailable", int(wait) if wait.isdecimal() else None)


async def collect(chunks: AsyncIterable[bytes]) -> bytes:
    """A file may be larger than it was said to be."""
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        check_size(len(data))
    return bytes(data)
