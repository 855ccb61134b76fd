"""What holds for every provider."""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from tests.tunnels.world import DEADLINE_SECONDS, TOKEN

STAND_INS = ["ngrok", "cloudflared quick", "cloudflared named", "tailscale"]
WITH_PROGRAMS = [*STAND_INS, "ssh"]
GATEWAY = """
import asyncio, pathlib, sys
from tests.tunnels.world import SteppedClock, tunnel_in

async def tell(url):
    print(url, flush=True)
    return True

asyncio.run(tunnel_in(pathlib.Path(sys.argv[1]), SteppedClock()).run(sys.argv[2], tell, tell))
"""


def providers(names):
    return pytest.mark.parametrize("table", names, indirect=True)


@pytest.fixture
def table(request, world):
    if request.param == "ssh":
        return request.getfixturevalue("ssh")
    provider = request.param.split()[0]
    if request.param in STAND_INS:
        world.install(provider)
    keys = {
        "manual": {"url": f"{world.local_url}/", "port": world.port},
        "ngrok": {"token": f"{TOKEN}\n"},
        "cloudflared named": {"token": TOKEN, "url": "Named.example.test", "port": world.port},
    }
    return {"provider": provider.title(), **keys.get(request.param, {})}


@providers(["localhost", "manual", *WITH_PROGRAMS])
async def test_the_public_url_leads_to_the_listener(world, table):
    assert await world.configure(table).diagnose() == []
    assert not (world.folder / "pid").exists()
    await world.start(table)
    await world.until_open()
    assert world.urls == [world.tunnel.url]
    assert not world.tunnel.url.endswith("/")
    assert world.tunnel.problem == ""
    assert await world.probe(world.tunnel.url)


@providers(WITH_PROGRAMS)
async def test_a_dead_program_is_started_again_and_a_stopped_tunnel_leaves_none(world, table):
    await world.start(table)
    await world.until_open()
    first = world.pid
    os.kill(first, signal.SIGKILL)
    await world.until(lambda: world.pid != first and world.tunnel.url)
    assert await world.probe(world.urls[-1])
    assert len(set(world.urls)) == len(world.urls)

    await world.tasks.close()
    assert world.tunnel.url is None
    with pytest.raises(ProcessLookupError):
        os.kill(world.pid, 0)


@providers(WITH_PROGRAMS)
async def test_the_tunnel_ends_with_a_gateway_that_is_killed(world, table):
    world.configure(table)
    gateway = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", GATEWAY, world.folder, world.local_url),
        stdout=asyncio.subprocess.PIPE,
        cwd=Path(__file__).parents[2],
    )
    async with asyncio.timeout(DEADLINE_SECONDS):
        try:
            url = (await gateway.stdout.readline()).decode().strip()
            assert await world.probe(url)
        finally:
            gateway.kill()
            await gateway.wait()
        while await world.probe(url):
            pass


@providers(WITH_PROGRAMS)
async def test_a_missing_program_is_named_once_with_its_fix(world, table, caplog):
    await world.start({**table, "program": "not-installed"})
    await world.until(lambda: len(world.clock.waits) == 4)
    [problem] = await world.tunnel.diagnose()
    assert "not-installed was not found. Install" in problem
    assert world.tunnel.problem == problem
    assert caplog.text.count(problem) == 1


@providers(STAND_INS)
async def test_a_program_gets_no_token_as_an_argument_and_none_of_our_keys(world, table):
    await world.start(table)
    await world.until_open()
    started = json.loads((world.folder / "stand-ins" / "started").read_text())
    assert TOKEN not in " ".join(started["arguments"])
    assert (TOKEN in started["environ"].values()) == ("token" in table)
    assert "OPENAI_API_KEY" not in started["environ"]


@pytest.mark.parametrize(
    ("table", "says", "fix"),
    [
        ("ngrok", f'lvl=eror err="Your authtoken: {TOKEN} ERR_NGROK_107"', "to tunnel.token"),
        ("cloudflared named", "Provided Tunnel token is not valid.", "to tunnel.token"),
        ("tailscale", "Funnel is not enabled on your tailnet.", "follow its link"),
    ],
    indirect=["table"],
)
async def test_a_refusal_is_logged_once_with_its_fix(world, table, says, fix, caplog):
    world.tell("says", says)
    await world.start(table)
    await world.until(lambda: len(world.clock.waits) == 2)
    assert fix in world.tunnel.problem
    assert caplog.text.count(fix) == 1
    assert TOKEN not in caplog.text
