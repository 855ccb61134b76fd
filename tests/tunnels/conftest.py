import pytest

from tests.support.programs import require
from tests.support.sshd import ssh_tunnel_settings
from tests.tunnels.world import World


@pytest.fixture
async def world(tmp_path):
    async with World(tmp_path) as world:
        await world.listen()
        yield world


@pytest.fixture
async def ssh(world):
    world.wrap("ssh", require("ssh"))
    return await world.enter_async_context(ssh_tunnel_settings(world.folder))
