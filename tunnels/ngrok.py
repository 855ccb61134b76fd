"""`ngrok`: an endpoint of the ngrok agent.

pyngrok speaks to the agent, but the host starts it. Left to do that, pyngrok would download a
binary, put the token on a command line, pass on our environment, and leave it behind at kill -9.
"""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pyngrok.exception import PyngrokError
from pyngrok.ngrok import api_request

from tunnels.urls import PublicUrl
from turngate.blocks import Block, setting
from turngate.tunnels import Program, TunnelError, TunnelHost, TunnelProvider

CONFIG = Path(__file__).with_name("ngrok.yml")
API_SECONDS = 10
INSTALL = "Install it from https://ngrok.com/download"
REFUSALS = {
    r"ERR_NGROK_108\b": "The ngrok account has too many agents running. Stop one of the others.",
    r"ERR_NGROK_(10[567]|4018)\b": (
        "ngrok refused the token. Copy it from https://dashboard.ngrok.com to tunnel.token."
    ),
}


@dataclass(frozen=True, slots=True)
class Settings:
    token: str = setting(env="NGROK_AUTHTOKEN", secret=True)
    url: PublicUrl = ""  # a domain of the account's; without one, ngrok chooses
    program: str = "ngrok"


class Ngrok(TunnelProvider):
    settings: Settings
    probe_seconds = 600  # under 4,500 of the 20,000 requests that the free plan allows a month

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._program = Program(settings.program, INSTALL, REFUSALS)

    async def diagnose(self, host: TunnelHost) -> list[str]:
        return host.lacks(self._program)

    async def open(self, local_url: str, host: TunnelHost) -> str:
        agent = await host.start(
            self._program,
            ["start", "--none", "--log", "stdout", "--config", str(CONFIG)],
            {"NGROK_AUTHTOKEN": self.settings.token},
        )
        api = await agent.expect(r"starting web service.* addr=(\S+)")
        await agent.expect("tunnel session started")
        return await asyncio.to_thread(self._add_endpoint, f"http://{api[1]}", local_url)

    def _add_endpoint(self, api_url: str, local_url: str) -> str:
        endpoint = {"name": "turngate", "upstream": {"url": local_url}}
        if self.settings.url:
            endpoint["url"] = self.settings.url
        try:
            made = api_request(f"{api_url}/api/endpoints", "POST", endpoint, timeout=API_SECONDS)
        except PyngrokError as error:
            raise TunnelError(
                "ngrok made no endpoint. Update ngrok, check tunnel.url, and if HTTP_PROXY is set,"
                f" add 127.0.0.1 to NO_PROXY. The cause: {error}"
            ) from None
        return str(made["url"]).rstrip("/")


BLOCK = Block(Settings, Ngrok)
