"""Opens the thread that a conversation is due to have, once."""

import asyncio
from typing import Final
from weakref import WeakValueDictionary

import discord

from channels.discord.errors import THREAD_EXISTS
from turngate.chat import Address

ARCHIVE_MINUTES: Final = 10_080  # a week, the longest that Discord offers
REMEMBERED = 4096


class Threads:
    def __init__(self) -> None:
        self._channels: dict[str, int] = {}  # where each conversation ended up, oldest first
        self._opening: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def channel(self, client: discord.Client, address: Address) -> int:
        """The id of the channel to write in."""
        if not address.parent or client.get_channel(int(address.id)):
            return int(address.id)
        async with self._opening.setdefault(address.id, asyncio.Lock()):  # typing races the answer
            if address.id not in self._channels:
                self._channels[address.id] = await _open(client, address)
                if len(self._channels) > REMEMBERED:
                    del self._channels[next(iter(self._channels))]
            return self._channels[address.id]


async def _open(client: discord.Client, address: Address) -> int:
    try:
        await client.http.start_thread_with_message(
            address.parent, address.id, name=address.title, auto_archive_duration=ARCHIVE_MINUTES
        )
    except (discord.Forbidden, discord.NotFound):  # better in the channel than nowhere
        return int(address.parent)
    except discord.HTTPException as error:
        if error.code != THREAD_EXISTS:
            raise
    return int(address.id)
