"""Discord, over its gateway socket."""

from channels.discord.platform import Discord, Settings
from turngate.blocks import Block

BLOCK = Block(Settings, Discord, onboarding="channels.discord.onboarding")
