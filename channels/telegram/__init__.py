"""Telegram, by long polling."""

from channels.telegram.platform import Settings, Telegram
from turngate.blocks import Block

BLOCK = Block(Settings, Telegram, onboarding="channels.telegram.onboarding")
