"""The parts of a request that are not message text: buttons, mentions and the command menu."""

from typing import Any

import discord

from turngate.chat import CommandSpec, Outgoing, utf16_length

MAX_LABEL = 80  # from the Component reference
MAX_DESCRIPTION = 100  # from the Application Commands reference
STYLES = {
    "primary": discord.ButtonStyle.success,
    "danger": discord.ButtonStyle.danger,
    "plain": discord.ButtonStyle.secondary,
}


def clip(text: str, units: int) -> str:
    if utf16_length(text) <= units:
        return text
    return text.encode("utf-16-le")[: 2 * (units - 1)].decode("utf-16-le", "ignore") + "…"


def buttons(message: Outgoing) -> discord.ui.View | None:
    """The library starts a new row after every five."""
    if not message.buttons:
        return None
    view = discord.ui.View(timeout=None)
    for button in message.buttons:
        label, style = clip(button.label, MAX_LABEL), STYLES[button.style]
        view.add_item(discord.ui.Button(label=label, custom_id=button.id, style=style))
    view.stop()  # or the library would keep it in memory for good
    return view


def mentions(message: Outgoing) -> discord.AllowedMentions:
    users = [discord.Object(who.id) for who in message.mentions] or False
    return discord.AllowedMentions(everyone=False, roles=False, replied_user=False, users=users)


def slash_command(command: CommandSpec) -> dict[str, Any]:
    described = {"description": clip(command.summary, MAX_DESCRIPTION)}
    option = {"name": command.argument.lower(), "type": discord.AppCommandOptionType.string.value}
    options = [option | described] if command.argument else []
    return {"name": command.name, "options": options, **described}
