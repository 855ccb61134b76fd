"""Against the real OpenSSH client and server."""

from pathlib import Path

from tests.support.sshd import free_port, make_key


def trust(ssh, key):
    Path(ssh["known_hosts"]).write_text(key and f"[127.0.0.1]:{ssh['ssh_port']} {key}")


async def test_a_fixed_remote_port_is_served(world, ssh):
    port = free_port()
    await world.start({**ssh, "remote_port": port, "url": f"http://127.0.0.1:{port}"})
    await world.until_open()


async def test_an_unknown_or_changed_host_key_is_refused(world, ssh):
    for key in "", await make_key(world.folder / "other"):
        trust(ssh, key)
        await world.start(ssh)
        await world.until_problem("host key is unknown or has changed")
        await world.tasks.close()


async def test_a_key_that_the_server_does_not_know_is_named(world, ssh):
    await make_key(world.folder / "other")
    await world.start({**ssh, "identity": str(world.folder / "other")})
    await world.until_problem("refused the login")


async def test_a_remote_port_that_the_server_will_not_give_is_named(world, ssh):
    key = Path(f"{ssh['identity']}.pub")
    key.write_text(f"restrict {key.read_text()}")  # noqa: ASYNC240
    await world.start(ssh)
    await world.until_problem("refused to listen")


async def test_a_missing_key_file_is_diagnosed(world, ssh):
    [problem] = await world.configure({**ssh, "identity": str(world.folder / "gone")}).diagnose()
    assert "tunnel.identity" in problem
