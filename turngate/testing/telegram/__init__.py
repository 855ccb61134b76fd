"""A strict stand-in for Telegram. `turngate.testing.chat` describes how to drive it."""

from turngate.testing.telegram.simulator import TelegramSimulator

__all__ = ["TelegramSimulator"]
