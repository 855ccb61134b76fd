"""A real OpenSSH server on loopback, with keys made for one test."""

import asyncio
import contextlib
import getpass
import os
import socket
from pathlib import Path

from gateway.tunnel_programs import TunnelPrograms
from tests.support.programs import require
from turngate.tunnels import Program

CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey "{folder}/host"
AuthorizedKeysFile "{folder}/client.pub"
AuthenticationMethods publickey
KexAlgorithms curve25519-sha256
ForceCommand /bin/false
PidFile none
StrictModes no
UsePAM {pam}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def make_key(path):
    """Returns the public half."""
    keygen = await asyncio.create_subprocess_exec(
        require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path
    )
    assert await keygen.wait() == 0
    return path.with_suffix(".pub").read_text()


def prepare(folder, port, host_key):
    is_root = os.geteuid() == 0
    if is_root:  # Debian's service makes this empty folder, and a container runs no services
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}")
    config = CONFIG.format(folder=folder, port=port, pam="yes" if is_root else "no")
    (folder / "sshd_config").write_text(config)


@contextlib.asynccontextmanager
async def ssh_tunnel_settings(folder):
    """Yields a [tunnel] table. The server picks the port, so each opening has a new URL."""
    require("ssh")
    sshd = Program(require("sshd", "/usr/sbin/sshd"), "Install openssh-server")
    folder, port = folder / "ssh server", free_port()
    folder.mkdir(parents=True)
    await make_key(folder / "client")
    prepare(folder, port, await make_key(folder / "host"))
    async with TunnelPrograms({}, str) as programs:
        server = await programs.start(sshd, ["-D", "-e", "-f", str(folder / "sshd_config")])
        async with asyncio.timeout(20):
            await server.expect("Server listening")
        yield {
            "provider": "ssh",
            "host": "127.0.0.1",
            "ssh_port": port,
            "user": getpass.getuser(),
            "identity": str(folder / "client"),
            "known_hosts": str(folder / "known_hosts"),
            "url": "http://127.0.0.1:{port}",
        }
