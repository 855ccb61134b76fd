"""A strict stand-in for Discord. `turngate.testing.chat` describes how to drive it."""

from turngate.testing.discord.simulator import DiscordSimulator

__all__ = ["DiscordSimulator"]
