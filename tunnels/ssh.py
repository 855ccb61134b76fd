"""`ssh`: a remote forward to a server of the owner's, which has an HTTPS proxy in front of it."""

import asyncio
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from tunnels.urls import public_url
from turngate.blocks import Block
from turngate.tunnels import Program, TunnelHost, TunnelProvider

PORT = "{port}"  # in the URL, the port that the server listens on for us
OPTIONS = (
    "BatchMode=yes",
    "LogLevel=DEBUG1",  # at which it says that the forward stands
    "StrictHostKeyChecking=yes",
    "UpdateHostKeys=no",
    "ExitOnForwardFailure=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=3",
)
REFUSALS = {
    "Host key verification failed": (
        "The ssh server's host key is unknown or has changed. Check its fingerprint, then add it"
        " to ~/.ssh/known_hosts, or to the file that tunnel.known_hosts names."
    ),
    r"Permission denied \(": (
        "The ssh server refused the login. Set tunnel.user, and set tunnel.identity to a key that"
        " has mode 600 and no passphrase, and is in that user's authorized_keys."
    ),
    "remote forward failure": (
        "The ssh server refused to listen on tunnel.remote_port. Free that port, and see that"
        " AllowTcpForwarding and PermitListen allow it."
    ),
}


def _name(text: str) -> str:
    if not re.fullmatch(r"([\w:][\w.:@-]*)?", text, re.ASCII):
        raise ValueError("this must be a plain name or address, with no options or spaces.")
    return text


def _file(text: str) -> str:
    """ssh would expand or split a path at the characters that are refused here."""
    if text and (not text.startswith(("/", "~/")) or re.search(r'["%$\\\x00-\x1f]', text)):
        raise ValueError('this must begin with / or ~/, and hold none of " % $ \\.')
    return text and str(Path(text).expanduser())


def _url(text: str) -> str:
    public_url(text.replace(PORT, "1"))
    return text


@dataclass(frozen=True, slots=True)
class Settings:
    host: Annotated[str, AfterValidator(_name)]
    url: Annotated[str, AfterValidator(_url)]
    user: Annotated[str, AfterValidator(_name)] = ""
    ssh_port: Annotated[int, Field(ge=1, le=65535)] = 22
    remote_port: Annotated[int, Field(ge=0, le=65535)] = 0  # 0: the server chooses
    identity: Annotated[str, AfterValidator(_file)] = ""
    known_hosts: Annotated[str, AfterValidator(_file)] = ""
    program: str = "ssh"

    def __post_init__(self) -> None:
        if not self.remote_port and PORT not in self.url:
            raise ValueError("set remote_port to the port that the server's proxy forwards to.")


class Ssh(TunnelProvider):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._program = Program(settings.program, "Install the OpenSSH client", REFUSALS)

    async def diagnose(self, host: TunnelHost) -> list[str]:
        files = {"identity": self.settings.identity, "known_hosts": self.settings.known_hosts}
        return host.lacks(self._program) + [
            f"{path} cannot be read. Create it, or correct tunnel.{key}."
            for key, path in files.items()
            if path and not await asyncio.to_thread(os.access, path, os.R_OK)
        ]

    async def open(self, local_url: str, host: TunnelHost) -> str:
        ssh = await host.start(self._program, self._arguments(local_url))
        await ssh.expect("remote forward success")
        port = self.settings.remote_port or (await ssh.expect(r"^Allocated port (\d+) "))[1]
        return public_url(self.settings.url.replace(PORT, str(port)))

    def _arguments(self, local_url: str) -> list[str]:
        settings, options = self.settings, [*OPTIONS]
        if settings.user:
            options.append(f"User={settings.user}")
        if settings.identity:
            options += [f'IdentityFile="{settings.identity}"', "IdentitiesOnly=yes"]
        if settings.known_hosts:
            options.append(f'UserKnownHostsFile="{settings.known_hosts}"')
        return [
            # No config file: one could add forwards, or a shared connection that outlives us.
            *("-F", os.devnull, "-N", "-p", str(settings.ssh_port)),
            *(f"-o{option}" for option in options),
            *("-R", f"{settings.remote_port}:{urlsplit(local_url).netloc}", "--", settings.host),
        ]


BLOCK = Block(Settings, Ssh)
