"""`cloudflared`: with a token, a named tunnel. Without, a quick one, whose URL is new each time."""

import os
from dataclasses import dataclass

from tunnels.urls import PublicUrl
from turngate.blocks import Block, setting
from turngate.tunnels import Program, TunnelHost, TunnelProvider

# The user's own config file would stop a quick tunnel, and an update would replace the process.
COMMON = ("tunnel", "--config", os.devnull, "--no-autoupdate")
QUICK_URL = r"https://(?!api\.)[a-z0-9-]+\.trycloudflare\.com"  # errors name the one at `api`
CONNECTED = "Registered tunnel connection"
INSTALL = "Install it from https://github.com/cloudflare/cloudflared/releases"
REFUSALS = {
    "Tunnel token is not valid|Unauthorized: ": (
        "Cloudflare refused the token. Copy it from the tunnel's dashboard page to tunnel.token."
    ),
}


@dataclass(frozen=True, slots=True)
class Settings:
    token: str = setting("", secret=True)
    url: PublicUrl = ""
    program: str = "cloudflared"

    def __post_init__(self) -> None:
        if bool(self.token) != bool(self.url):
            raise ValueError("set both token and url for a named tunnel, or else neither.")


class Cloudflared(TunnelProvider):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.needs_port = bool(settings.token)  # Cloudflare's dashboard holds the local address
        self._program = Program(settings.program, INSTALL, REFUSALS)

    async def diagnose(self, host: TunnelHost) -> list[str]:
        return host.lacks(self._program)

    async def open(self, local_url: str, host: TunnelHost) -> str:
        if token := self.settings.token:
            child = await host.start(self._program, [*COMMON, "run"], {"TUNNEL_TOKEN": token})
            url = self.settings.url
        else:
            child = await host.start(self._program, [*COMMON, "--url", local_url])
            url = (await child.expect(QUICK_URL))[0]
        await child.expect(CONNECTED)  # a name looked up too soon is remembered as missing
        return url


BLOCK = Block(Settings, Cloudflared)
