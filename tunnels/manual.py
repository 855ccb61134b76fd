"""`manual`: the owner runs a reverse proxy or a tunnel, and tells us its URL."""

from dataclasses import dataclass

from tunnels.urls import PublicUrl
from turngate.blocks import Block
from turngate.tunnels import TunnelHost, TunnelProvider


@dataclass(frozen=True, slots=True)
class Settings:
    url: PublicUrl


@dataclass
class Manual(TunnelProvider):
    settings: Settings
    needs_port = True

    async def open(self, local_url: str, host: TunnelHost) -> str:
        return self.settings.url


BLOCK = Block(Settings, Manual)
