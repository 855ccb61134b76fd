"""Inbound hooks: an authenticated POST starts a turn in a conversation that the config names."""

from gateway.hooks.intake import Hooks

__all__ = ["Hooks"]
