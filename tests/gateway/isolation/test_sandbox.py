import asyncio
import fcntl
import os
import socket
import sys
from dataclasses import replace

import pytest

from turngate.tools import Needs, ToolError

PATIENCE = 20
DAEMON = "setsid sh -c 'exec 4>lock; flock 4; echo up >fifo; exec sleep 60' &"
GATEWAY = """
import asyncio, os, pathlib, sys
from agent.isolators.bubblewrap import Bubblewrap, Settings
from gateway.processes import ChildProcesses
from turngate.isolators import Confinement
from turngate.tools import Needs
here = pathlib.Path.cwd()
confinement = Confinement(Needs(), here, pathlib.Path("/"), writable=(here,))
argv = Bubblewrap(Settings()).wrap(["sh", "-c", sys.argv[1]], confinement)
asyncio.run(ChildProcesses({"PATH": os.defpath}).run(argv, cwd=here, timeout=60))
"""


@pytest.fixture
def daemon(site):
    """Tells when the process that DAEMON starts is up, and when it is gone."""
    site.sandbox()
    os.mkfifo(site.root / "fifo")

    def lock():
        with (site.root / "lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)

    class Daemon:
        async def up(self):
            await asyncio.wait_for(asyncio.to_thread((site.root / "fifo").read_text), PATIENCE)

        async def gone(self):
            await asyncio.wait_for(asyncio.to_thread(lock), PATIENCE)

    return Daemon()


async def test_the_workspace_is_writable_only_for_a_tool_that_declares_it(site):
    site.sandbox()
    assert await site.sh("echo hi >a; pwd") == str(site.root)
    reader = replace(site.tool(), needs=Needs("read"))
    assert "Read-only" in await site.call(reader, command="echo no >a")
    assert await site.call(reader, command="cat a") == "hi"


async def test_the_system_is_read_only_and_no_capability_is_left(site):
    site.sandbox()
    assert await site.sh("find / /usr /etc /dev -maxdepth 0 -writable") == "(no output)"
    assert int((await site.sh("grep CapEff /proc/self/status")).split()[1], 16) == 0


@pytest.mark.parametrize("namespace", ["pid", "ipc", "uts", "net", "mnt"])
async def test_the_sandbox_has_namespaces_of_its_own(site, namespace):
    site.sandbox()
    inside = await site.sh(f"stat -Lc %i /proc/self/ns/{namespace}")
    assert int(inside) != (site.root / "/proc/self/ns" / namespace).stat().st_ino


async def test_home_tmp_and_run_are_private_even_inside_a_shared_path(site):
    site.put("home/canary")
    site.sandbox(f'writable = ["{site.folder}"]')
    assert await site.sh("find ~ /run -mindepth 1; touch ~/a /tmp/a") == "(no output)"
    assert await site.sh("test -e ~/a || test -e /tmp/a || echo gone") == "gone"


@pytest.mark.parametrize("place", ["elsewhere", "work", "work/deep/er", "shared"])
async def test_config_and_state_are_hidden_wherever_they_lie(site, place):
    site.put("shared/plain", "canary")
    site.put(f"{place}/state/log", "canary")
    text = f'read_only = ["{site.folder}/shared"] # canary'
    site.sandbox(text, file=f"{place}/config.toml", state=place)
    assert await site.sh(f"grep -rls canary {site.folder}; true") == f"{site.folder}/shared/plain"


async def test_the_config_cannot_be_changed_or_moved_aside(site):
    site.sandbox(file="work/a/b/config.toml")
    before = site.config.path.read_text()
    await site.sh("echo x >a/b/config.toml; rm -f a/b/config.toml; mv a/b a/c; mv a z")
    assert site.config.path.read_text() == before


async def test_a_config_file_that_does_not_exist_cannot_be_made(site):
    site.sandbox(file="work/a/config.toml")
    site.config.path.unlink()
    await site.sh("echo x >a/config.toml")
    assert not site.config.path.exists()


async def test_the_project_folder_is_read_only_even_before_it_exists(site):
    site.sandbox()
    await site.sh("mv .turngate a; mkdir -p .turngate; touch .turngate/config.toml")
    assert not [*(site.root / ".turngate").iterdir()]


async def test_a_link_that_a_command_could_redirect_refuses_the_call(site):
    site.sandbox()
    (site.root / ".turngate").symlink_to(site.put("other/a").parent)
    with pytest.raises(ToolError, match="could redirect"):
        await site.sh("true")


async def test_the_whole_home_cannot_be_the_workspace(site):
    site.root = site.home
    site.sandbox()
    with pytest.raises(ToolError, match="choose a folder inside it"):
        await site.sh("true")


@pytest.mark.parametrize("state", ["data", "work"])
async def test_only_this_sessions_uploads_can_be_read_and_none_changed(site, state):
    mine = site.put(f"{state}/state/uploads/mine", "mine")
    site.put(f"{state}/state/uploads/theirs", "theirs")
    site.uploads = [mine, mine.with_name("deleted")]
    site.sandbox(state=state)
    assert await site.sh(f"exec 2>/dev/null; echo x >{mine}; cat {mine.parent}/*") == "mine"


async def test_shared_paths_are_readable_or_writable_as_the_config_says(site):
    site.put("home/docs/a", "a")
    cached = site.put("home/cache/a")
    site.sandbox('read_only = ["~/docs", "/nowhere"]\nwritable = ["~/cache"]')
    assert "Read-only" in await site.sh("cp ~/docs/a ~/cache/a; rm ~/docs/a")
    assert cached.read_text() == "a"


@pytest.mark.parametrize(
    ("declared", "config", "reached"),
    [
        (False, "", False),
        (False, "network = true", True),
        (False, "tools.shell.network = true", True),
        (True, "", True),
        (True, "network = false", False),
    ],
)
async def test_a_local_server_is_reached_only_with_network(site, declared, config, reached):
    site.sandbox(config)
    tool = replace(site.tool(), needs=Needs(network=declared))
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f": >/dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached"
        assert (await site.call(tool, command=command) == "reached") == reached
    assert site.isolation.describe(tool) == f"sandboxed, {'with' if reached else 'no'} network"


async def test_a_daemon_ends_with_the_command(site, daemon):
    assert await site.sh(f"{DAEMON} cat fifo") == "up"
    await daemon.gone()


async def test_a_daemon_ends_at_the_timeout(site, daemon):
    with pytest.raises(ToolError, match="Timed out"):
        await site.sh(f"touch lock; {DAEMON} sleep 60", timeout=1)
    await daemon.gone()


async def test_a_daemon_ends_when_the_call_is_stopped(site, daemon):
    call = asyncio.create_task(site.sh(f"{DAEMON} sleep 60"))
    await daemon.up()
    call.cancel()
    await asyncio.wait([call])
    await daemon.gone()


async def test_a_daemon_ends_when_the_gateway_is_killed(site, daemon):
    gateway = await asyncio.create_subprocess_exec(
        sys.executable, "-I", "-c", GATEWAY, f"{DAEMON} sleep 60", cwd=site.root
    )
    await daemon.up()
    gateway.kill()
    await gateway.wait()
    await daemon.gone()
