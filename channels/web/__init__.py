"""A chat page on loopback, behind a login link."""

from channels.web.channel import Settings, Web
from turngate.blocks import Block

BLOCK = Block(Settings, Web)
