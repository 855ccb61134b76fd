"""A strict stand-in for Slack. `turngate.testing.chat` describes how to drive it."""

from turngate.testing.slack.simulator import SlackSimulator

__all__ = ["SlackSimulator"]
