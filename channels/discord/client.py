"""discord.py's client, feeding the gateway's inbox."""

import logging
import re
from typing import Any

import discord
import yarl
from discord.gateway import DiscordWebSocket

from turngate.chat import Address, Inbound, Inbox
from turngate.principals import Principal

INTENTS = discord.Intents(guilds=True, messages=True, message_content=True)
WRITTEN = (discord.MessageType.default, discord.MessageType.reply)  # the rest are Discord's notes
GUILD_WAIT = 0.5  # seconds without news of another server, after which all have arrived
TITLE_CHARS = 60

discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # we make no calls
logging.getLogger("discord.client").addFilter(
    lambda record: not str(record.msg).startswith("Attempting a reconnect")  # with a traceback
)


class Client(discord.Client):
    def __init__(self, inbox: Inbox) -> None:
        super().__init__(
            intents=INTENTS,
            max_messages=None,
            guild_ready_timeout=GUILD_WAIT,
            max_ratelimit_timeout=30,
            allowed_mentions=discord.AllowedMentions.none(),
        )
        self._inbox = inbox

    async def setup_hook(self) -> None:
        """Left alone, the library dials Discord's own socket whatever the API's address is."""
        _, url, _ = await self.http.get_bot_gateway()
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(url)

    async def on_connect(self) -> None:
        self._inbox.connected(str(self.user))

    async def on_resumed(self) -> None:
        self._inbox.connected(str(self.user))

    async def on_disconnect(self) -> None:
        self._inbox.disconnected()

    async def on_message(self, message: discord.Message) -> None:
        if inbound := await self.inbound(message):
            await self._inbox.receive(inbound)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """The one route to a press that does not depend on what the library remembers."""
        if interaction.type == discord.InteractionType.component:
            data: Any = interaction.data
            if told := await self._inbox.press(data["custom_id"], _person(interaction.user)):
                await interaction.response.send_message(told, ephemeral=True)
            else:
                await interaction.response.defer()

    async def place(self, channel_id: int) -> Any:
        return self.get_channel(channel_id) or await self.fetch_channel(channel_id)

    async def inbound(self, message: discord.Message) -> Inbound | None:
        """None for what no person wrote."""
        if message.author.bot or message.type not in WRITTEN:
            return None
        assert self.user
        # The member list offers the bot and its role under one name, and people pick either.
        role = message.guild.self_role if message.guild else None
        names = rf"<@!?{self.user.id}>" + (rf"|<@&{role.id}>" if role else "")
        replied = message.reference.resolved if message.reference else None
        mentioned = re.search(names, message.content) is not None or (
            isinstance(replied, discord.Message) and replied.author == self.user
        )
        text = re.sub(rf"^\s*({names})[,:]?|({names})\s*$", "", message.content)
        for user in message.mentions:
            text = re.sub(rf"<@!?{user.id}>", lambda _, name=user.display_name: f"@{name}", text)  # type: ignore[misc]
        channel = message.channel
        if isinstance(channel, discord.PartialMessageable):
            channel = await self.place(channel.id)
        if isinstance(channel, discord.TextChannel):  # its thread will have the message's id
            title = " ".join(text.split())[:TITLE_CHARS] or "Conversation"
            address = Address(str(message.id), parent=str(channel.id), title=title)
        else:
            address = Address(str(channel.id), isinstance(channel, discord.DMChannel))
        sent_at = message.created_at.timestamp()
        opens = address.id == str(message.id)  # a thread of ours, or a forum post
        return Inbound(
            address, str(message.id), _person(message.author), text, sent_at, mentioned, opens
        )


def _person(user: discord.User | discord.Member) -> Principal:
    return Principal("discord", str(user.id), user.display_name)
