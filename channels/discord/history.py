"""Reads the past. Each 403 counts towards a ban, so places that are closed to us are left alone."""

import logging
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import discord

from channels.discord import events
from channels.discord.client import Client
from channels.discord.errors import DIRECT_CHATS_TOO_FAST
from turngate.chat import Address, Inbound, Remark

MAX_REMARKS = 50
OBFUSCATED_NAME = "___hidden___"  # the library drops the flag that says so

log = logging.getLogger(__name__)


class DirectChats:
    """Nothing lists a bot's direct chats. But opening one gives its id, and tells nobody."""

    def __init__(self) -> None:
        self._opened: dict[str, Address | None] = {}  # by person; None after a refusal

    async def active(self, client: Client, since: float, people: Collection[str]) -> list[Address]:
        quiet = set()
        for person in [one for one in people if one.isdecimal() and one not in self._opened]:
            try:
                chat = await client.http.start_private_message(person)
            except discord.HTTPException as error:
                log.info("discord: cannot open the direct chat of %s: %s", person, error)
                if error.status >= 429 or error.code == DIRECT_CHATS_TOO_FAST:
                    break  # the rest can wait for the next connection
                self._opened[person] = None
            else:
                self._opened[person] = Address(str(chat["id"]), direct=True)
                if int(chat.get("last_message_id") or 0) < _snowflake(since):
                    quiet.add(person)
        return list(filter(None, (self._opened.get(one) for one in people if one not in quiet)))


def active_channels(client: Client, since: float) -> list[Address]:
    places = (place for guild in client.guilds for place in (*guild.text_channels, *guild.threads))
    return [events.address(place) for place in places if _is_worth_reading(place, since)]


async def own_post(client: Client, channel_id: int, since: float, previous: int) -> int | None:
    """The first after both `since` and the message `previous`."""
    after = discord.Object(max(_snowflake(since), previous))
    channel = client.get_partial_messageable(channel_id)
    async for message in channel.history(limit=None, after=after):
        if message.author == client.user and message.type in events.POSTED:
            return message.id
    return None


async def missed(client: Client, channel_id: int, since: float) -> list[Inbound]:
    place = await client.place(channel_id)
    if not _is_worth_reading(place, since):
        return []
    messages = place.history(limit=None, after=discord.Object(_snowflake(since)))
    return [one async for message in messages if (one := await client.inbound(message))]


async def remarks(client: Client, address: Address, since: float, before: int) -> list[Remark]:
    def is_new(message_id: int) -> bool:
        return message_id < before and discord.utils.snowflake_time(message_id).timestamp() > since

    thread = client.get_partial_messageable(int(address.id))
    said = [
        message
        async for message in thread.history(limit=MAX_REMARKS, before=discord.Object(before))
        if is_new(message.id) and message.type in events.WRITTEN and message.author != client.user
    ]
    if is_new(thread.id) and all(message.id != thread.id for message in said):
        said += await _starter(client, address)
    return [remark for remark in map(events.remark, reversed(said)) if remark.text]


async def _starter(client: Client, address: Address) -> list[discord.Message]:
    """It shares the thread's id. It stands in the parent channel, unless that is a forum."""
    if not (room := address.room or address.parent):
        return []
    in_forum = isinstance(client.get_channel(int(room)), discord.ForumChannel)
    channel = client.get_partial_messageable(int(address.id if in_forum else room))
    try:
        message = await channel.fetch_message(int(address.id))
    except (discord.NotFound, discord.Forbidden):  # deleted, or the thread began without one
        return []
    return [message] if message.type in events.WRITTEN else []


def _is_worth_reading(place: Any, since: float) -> bool:
    if isinstance(place, discord.DMChannel):
        return True
    if place.last_message_id is not None and place.last_message_id < _snowflake(since):
        return False
    channel = place.parent if isinstance(place, discord.Thread) else place
    if channel is None or channel.name == OBFUSCATED_NAME:
        return False
    allowed = channel.permissions_for(channel.guild.me)
    return bool(allowed.view_channel and allowed.read_message_history)


def _snowflake(moment: float) -> int:
    """The lowest id since then. There is none before 2015."""
    return max(discord.utils.time_snowflake(datetime.fromtimestamp(moment, UTC)), 0)
