"""From Markdown to messages that fit."""
