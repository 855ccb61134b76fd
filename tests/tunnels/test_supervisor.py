import pytest

from gateway import tunnel
from tests.tunnels.world import TOKEN

QUICK = {"provider": "cloudflared"}


async def test_a_deaf_tunnel_is_replaced_and_its_new_url_passed_on(world):
    world.install("cloudflared")
    await world.start(QUICK)
    await world.until_open()
    world.reachable = False
    await world.until_problem("do not reach turngate")
    assert world.tunnel.url is None
    world.reachable = True
    await world.until_open()
    old, new = world.urls
    assert await world.probe(new)
    assert not await world.probe(old)


async def test_a_new_name_is_given_time_to_resolve_and_is_not_passed_on_before(world):
    world.install("cloudflared")
    world.reachable = False
    await world.start(QUICK)
    await world.until(lambda: world.clock.waits)
    first = world.pid
    await world.until(lambda: sum(world.clock.waits) > 100)
    assert (world.tunnel.url, world.urls) == (None, [])
    world.reachable = True
    await world.until_open()
    assert world.pid == first


async def test_one_lost_probe_changes_nothing(world):
    await world.start({})
    await world.until_open()
    world.reachable = False
    await world.until(lambda: len(world.clock.waits) == 2)
    assert world.tunnel.url
    world.reachable = True
    await world.until(lambda: len(world.clock.waits) == 6)
    assert world.urls == [world.tunnel.url]


async def test_a_url_that_could_not_be_passed_on_is_passed_on_again(world):
    async def fail_once(url):
        world.urls.append(url)
        if len(world.urls) == 1:
            raise RuntimeError("the platform is down")

    world.on_url = fail_once
    await world.start({})
    await world.until(lambda: len(world.clock.waits) == 4)
    assert world.urls == [world.local_url] * 2


async def test_a_failing_program_is_retried_ever_more_slowly_and_quoted_masked(world, caplog):
    world.wrap("ngrok", "/bin/sh", "-c", 'echo "no luck with $NGROK_AUTHTOKEN"')
    await world.start({"provider": "ngrok", "token": TOKEN})
    await world.until(lambda: len(world.clock.waits) == 10)
    assert world.clock.waits == [0.25, 0.5, 1, 2, 4, 8, 16, 32, 60, 60]
    assert "ngrok ended. It last said: no luck with" in world.tunnel.problem
    assert TOKEN not in world.tunnel.problem + caplog.text


async def test_a_silent_program_is_given_up(world, monkeypatch):
    monkeypatch.setattr(tunnel, "OPEN_SECONDS", 0.1)
    world.install("tailscale")
    world.tell("says", "")
    await world.start({"provider": "tailscale"})
    await world.until_problem("did not open in time")


async def test_a_program_that_is_installed_later_is_found(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.folder))
    await world.start({"provider": "tailscale", "program": "~/tailscale"})
    await world.until_problem("was not found")
    world.install("tailscale")
    await world.until_open()


@pytest.mark.parametrize(
    ("url", "outcome"),
    [("mine.ngrok.test", "https://mine.ngrok.test"), ("taken.ngrok.test", "already online")],
)
async def test_ngrok_is_asked_for_the_domain_that_the_config_names(world, url, outcome):
    world.install("ngrok")
    await world.start({"provider": "ngrok", "token": TOKEN, "url": url})
    await world.until(lambda: outcome in (world.tunnel.url or world.tunnel.problem))
