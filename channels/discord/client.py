"""discord.py's client, feeding the gateway's inbox."""

import asyncio
import logging
import threading
from dataclasses import replace
from typing import Any

import discord
import yarl
from discord.gateway import DiscordWebSocket, KeepAliveHandler

from channels.discord import events, render
from channels.discord.parts import clip
from turngate.chat import Budget, ChatError, Inbound, Inbox

INTENTS = discord.Intents(guilds=True, messages=True, message_content=True)
GUILD_WAIT = 0.5  # seconds without news of another server, after which all have arrived
SILENCE_SECONDS = 60.0  # a socket is then taken for dead; heartbeats are answered every 41 s
LOGINS = Budget("logins", 450 / 86_400, 50)  # Discord resets the token past 1,000 in a day
REIDENTIFY_SECONDS = 5.0  # the Gateway allows one IDENTIFY in this time
LOGIN_WAIT = 30.0  # on an open socket; the library gives up on one after 60 s
ECHO_UNITS = 100

log = logging.getLogger(__name__)

discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # we make no calls
logging.getLogger("discord.client").addFilter(
    lambda record: not str(record.msg).startswith("Attempting a reconnect")  # with a traceback
)


class Client(discord.Client):
    def __init__(self, inbox: Inbox, proxy: str | None) -> None:
        super().__init__(
            intents=INTENTS,
            proxy=proxy,
            max_messages=None,
            guild_ready_timeout=GUILD_WAIT,
            heartbeat_timeout=SILENCE_SECONDS,
            max_ratelimit_timeout=30,
            allowed_mentions=discord.AllowedMentions.none(),
        )
        self._inbox = inbox

    # The connection

    async def setup_hook(self) -> None:
        """Left alone, the library dials Discord's own socket whatever the API's address is."""
        _, url, _ = await self.http.get_bot_gateway()
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(url)
        await self._inbox.spend(LOGINS)  # for the first IDENTIFY, while no socket has to wait

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        if initial:
            return
        await asyncio.sleep(REIDENTIFY_SECONDS)
        try:
            async with asyncio.timeout(LOGIN_WAIT):
                await self._inbox.spend(LOGINS)
        except TimeoutError:  # the next client will wait for as long as it takes
            raise ChatError("there have been too many logins today", "unavailable") from None

    async def close(self) -> None:
        """The library leaves its heartbeat thread running if the socket was not fully open."""
        for thread in threading.enumerate():
            if isinstance(thread, KeepAliveHandler) and thread.ws._connection is self._connection:
                thread.stop()
        await super().close()

    async def on_connect(self) -> None:
        self._inbox.connected(str(self.user))

    async def on_resumed(self) -> None:
        self._inbox.connected(str(self.user))

    async def on_disconnect(self) -> None:
        self._inbox.disconnected()

    # What people do

    async def on_message(self, message: discord.Message) -> None:
        if inbound := await self.inbound(message):
            await self._inbox.receive(inbound)

    async def on_raw_message_edit(self, update: discord.RawMessageUpdateEvent) -> None:
        """A link's preview or a new thread also updates a message, but does not edit it."""
        if update.message.edited_at and (inbound := await self.inbound(update.message)):
            await self._inbox.receive(replace(inbound, edited=True))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """The one route to a press that does not depend on what the library remembers."""
        data: Any = interaction.data
        if interaction.type == discord.InteractionType.component:
            presser = events.person(interaction.user)
            await _acknowledge(interaction, await self._inbox.press(data["custom_id"], presser))
        elif interaction.type == discord.InteractionType.application_command:
            await self._inbox.receive(command := events.command(interaction))
            await _acknowledge(interaction, render.inline_code(clip(command.text, ECHO_UNITS)))

    async def place(self, channel_id: int) -> Any:
        return self.get_channel(channel_id) or await self.fetch_channel(channel_id)

    async def inbound(self, message: discord.Message) -> Inbound | None:
        """None for our own messages and Discord's."""
        assert self.user
        if message.author == self.user or message.type not in events.WRITTEN:
            return None
        channel = message.channel
        if isinstance(channel, discord.PartialMessageable):
            channel = await self.place(channel.id)
        return events.inbound(message, channel, self.user.id)


async def _acknowledge(interaction: discord.Interaction, told: str) -> None:
    """In private, which also keeps it out of the history, where it could pass for a post."""
    try:
        if told:
            await interaction.response.send_message(told, ephemeral=True)
        else:
            await interaction.response.defer()
    except discord.HTTPException as error:  # a late one still counts
        log.info("discord: an interaction could not be answered: %s", error)
