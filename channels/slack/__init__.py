"""Slack, over Socket Mode."""

from channels.slack.platform import Settings, Slack
from turngate.blocks import Block

BLOCK = Block(Settings, Slack, onboarding="channels.slack.onboarding")
