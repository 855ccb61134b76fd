"""`localhost`: no tunnel. Only this machine can reach the webhooks."""

from dataclasses import dataclass

from turngate.blocks import Block, NoSettings
from turngate.tunnels import TunnelHost, TunnelProvider


@dataclass
class Localhost(TunnelProvider):
    settings: NoSettings

    async def open(self, local_url: str, host: TunnelHost) -> str:
        return local_url


BLOCK = Block(NoSettings, Localhost)
