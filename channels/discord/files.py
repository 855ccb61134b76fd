"""Attachments. A reference is "channel message attachment URL", and only the URL expires."""

import aiohttp
import discord

from channels.discord.errors import translated
from turngate import transfers
from turngate.chat import Attachment, ChatError

EXPIRED = (403, 404)


class _Expired(ChatError):
    pass


def attachments(message: discord.Message) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            file.filename,
            (file.content_type or "").partition(";")[0],
            file.size,
            f"{message.channel.id} {message.id} {file.id} {file.url}",
        )
        for file in _files(message)
    )


async def download(client: discord.Client, attachment: Attachment) -> bytes:
    channel_id, message_id, file_id, url = attachment.reference.split(" ", 3)
    with translated():
        try:
            return await _fetch(url, client.http.proxy)
        except _Expired:
            channel = client.get_partial_messageable(int(channel_id))
        try:
            files = _files(await channel.fetch_message(int(message_id)))
        except (discord.NotFound, discord.Forbidden):
            files = []
        for file in files:
            if str(file.id) == file_id:
                return await _fetch(file.url, client.http.proxy)
    raise ChatError("Discord no longer has the file", "rejected")


def _files(message: discord.Message) -> list[discord.Attachment]:
    forwarded = (file for original in message.message_snapshots for file in original.attachments)
    return [*message.attachments, *forwarded]


async def _fetch(url: str, proxy: str | None) -> bytes:
    """The library's own download has no bound."""
    deadline = aiohttp.ClientTimeout(transfers.TRANSFER_SECONDS)
    async with aiohttp.request("GET", url, proxy=proxy, timeout=deadline) as response:
        if response.status in EXPIRED:
            raise _Expired("the file's link has expired", "rejected")
        transfers.check_status(response.status, response.headers)
        return await transfers.collect(response.content.iter_any())
