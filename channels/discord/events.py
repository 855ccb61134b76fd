"""Discord's messages and commands as inbound messages."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import discord

from channels.discord import files
from channels.discord.parts import clip
from turngate.chat import Address, Inbound, Remark
from turngate.principals import Principal

POSTED = (discord.MessageType.default, discord.MessageType.reply)
# With bots' answers to commands. The rest are Discord's own notes.
WRITTEN = (
    *POSTED,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)
TITLE_UNITS = 60
FORWARDED = "a forwarded message"  # Discord does not say whose
USER = re.compile(r"<@!?(\d+)>")


def person(user: discord.User | discord.Member) -> Principal:
    kind: Literal["person", "service"] = "service" if user.bot else "person"  # a webhook too
    return Principal("discord", str(user.id), user.display_name, kind)


def inbound(message: discord.Message, channel: Any, me: int) -> Inbound:
    # The member list offers the bot and its role under one name, and people pick either.
    role = message.guild.self_role if message.guild else None
    names = rf"<@!?{me}>" + (rf"|<@&{role.id}>" if role else "")
    typed = re.sub(rf"^\s*({names})[,:]?|({names})\s*$", "", message.content)
    text = _readable(message, typed.strip())
    if isinstance(channel, discord.TextChannel):  # its thread will have the message's id
        room, title = str(channel.id), clip(" ".join(text.split()), TITLE_UNITS)
        where = Address(str(message.id), parent=room, title=title or "Conversation", room=room)
    else:
        where = address(channel)
    opening = where.id == str(message.id)  # a thread of ours, or a forum post
    replied = _replied(message)
    return Inbound(
        where,
        str(message.id),
        person(message.author),
        text,
        _sent_at(message),
        mentioned=bool(re.search(names, message.content) or (replied and replied.author.id == me)),
        dedicated=opening,
        opening=opening,
        attachments=files.attachments(message),
        quoting=remark(replied) if replied else _forwarded(message),
        replies_to=f"{channel.id}/{replied.id}" if replied else "",
    )


def command(interaction: discord.Interaction) -> Inbound:
    """No thread can start from a command, so in a text channel that is the conversation."""
    data: Any = interaction.data
    words = [f"/{data['name']}", *(str(option["value"]) for option in data.get("options", ()))]
    return Inbound(
        address(interaction.channel),
        str(interaction.id),
        person(interaction.user),
        " ".join(words),
        _sent_at(interaction),
        mentioned=True,
    )


def _sent_at(made: discord.Message | discord.Interaction) -> float:
    """An id's low twelve bits count up, which orders what was made in one millisecond."""
    return made.created_at.timestamp() + made.id % 4096 / 4096 / 1000


def address(channel: Any) -> Address:
    room = str(channel.parent_id) if isinstance(channel, discord.Thread) else ""
    return Address(str(channel.id), isinstance(channel, discord.DMChannel), room=room)


def remark(message: discord.Message) -> Remark:
    forwarded = _forwarded(message)
    parts = [_readable(message, message.content), forwarded.text if forwarded else ""]
    parts += [f"[{attachment.filename}]" for attachment in message.attachments]
    return Remark(message.author.display_name, "\n".join(filter(None, parts)))


def _replied(message: discord.Message) -> discord.Message | None:
    original = message.reference.resolved if message.reference else None
    is_reply = message.type == discord.MessageType.reply
    return original if is_reply and isinstance(original, discord.Message) else None


def _forwarded(message: discord.Message) -> Remark | None:
    if not message.message_snapshots:
        return None
    original = message.message_snapshots[0]
    return Remark(FORWARDED, _with_embeds(original.content, original.embeds))


def _readable(message: discord.Message, content: str) -> str:
    names = {str(user.id): f"@{user.display_name}" for user in message.mentions}
    named = USER.sub(lambda mention: names.get(mention[1], mention[0]), content)
    return _with_embeds(named, message.embeds if message.author.bot else [])


def _with_embeds(text: str, embeds: list[discord.Embed]) -> str:
    """Bots often say everything in a rich embed. The other kinds are previews of links."""
    lines = (line for embed in embeds if embed.type == "rich" for line in _lines(embed))
    return "\n".join(filter(None, (text, *lines)))


def _lines(embed: discord.Embed) -> Iterator[str | None]:
    yield from (embed.author.name, embed.title, embed.url, embed.description)
    yield from (f"{field.name}: {field.value}" for field in embed.fields)
    yield embed.footer.text
