"""`tailscale`: a Funnel, run in the foreground so that it ends when its program does."""

from dataclasses import dataclass

from turngate.blocks import Block
from turngate.tunnels import Program, TunnelHost, TunnelProvider

INSTALL = "Install it from https://tailscale.com/download"
REFUSALS = {
    "(Funnel|Serve) (is not enabled|not available)": (
        "Funnel is not enabled for this machine. Run `tailscale funnel 8080` once, follow its"
        " link, and stop it."
    ),
    "Access denied": "Let this user control Tailscale: `sudo tailscale set --operator=$USER`.",
    "Logged out|Tailscale is stopped|failed to connect to local": (
        "Tailscale is not connected. Start tailscaled, then run `tailscale up`."
    ),
    "listener already exists": (
        "Tailscale already serves something on port 443. Find it with `tailscale serve status`,"
        " and turn it off."
    ),
}


@dataclass(frozen=True, slots=True)
class Settings:
    program: str = "tailscale"


class Tailscale(TunnelProvider):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._program = Program(settings.program, INSTALL, REFUSALS)

    async def diagnose(self, host: TunnelHost) -> list[str]:
        return host.lacks(self._program)

    async def open(self, local_url: str, host: TunnelHost) -> str:
        funnel = await host.start(self._program, ["funnel", local_url])
        await funnel.expect("Available on the internet")
        return (await funnel.expect(r"https://[^\s/]+"))[0]


BLOCK = Block(Settings, Tailscale)
