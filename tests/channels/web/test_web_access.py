import asyncio
import socket
from contextlib import ExitStack, suppress

import pytest

from channels.web import api
from channels.web.channel import DEFAULT_PORT
from channels.web.logins import LOGIN_SECONDS, LOGINS, Logins
from turngate.blocks import SetupError
from turngate.clock import Clock
from turngate.stores import Write


async def test_a_link_works_once_and_is_replaced(site, stranger):
    code = site.link.fragment
    answers = await asyncio.gather(*(stranger.post("login", code=code) for _ in range(5)))
    assert sorted(answer.status for answer in answers) == [200, 403, 403, 403, 403]
    assert len(site.links) == 2
    assert (await stranger.post("login", code=site.link.fragment)).status == 200


@pytest.mark.parametrize("code", ["", "wrong", "é"])
async def test_a_wrong_code_is_refused_and_spends_nothing(site, stranger, code):
    assert (await stranger.post("login", code=code)).status == 403
    assert len(site.links) == 1


async def test_a_link_is_not_spent_when_the_login_cannot_be_stored(site, stranger, full_disk):
    code, mend = site.link.fragment, full_disk()
    assert (await stranger.post("login", code=code)).status == 503
    mend()
    assert (await stranger.post("login", code=code)).status == 200


async def test_every_route_but_login_needs_the_token(site, stranger):
    routes = [one for one in api.Api(None, None, None).routes() if one.path != "/api/login"]
    assert routes
    for route in routes:
        path = route.path.format(digest="any")
        for value in ("", "Bearer ", "Bearer é", f"Bearer {site.link.fragment}"):
            headers = {"Authorization": value}
            assert (await stranger.request(route.method, path, headers=headers)).status == 401


async def test_a_login_survives_a_restart_and_its_token_is_never_stored(site, owner):
    await site.restart()
    await owner.say("/help")
    stored = b"".join(one.read_bytes() for one in site.folder.rglob("*") if one.is_file())
    assert LOGINS.encode() in stored
    assert owner.token.encode() not in stored


async def test_a_login_expires_and_is_then_forgotten(site):
    clock, codes = Clock(), []
    logins = Logins(site.store, clock, codes.append)
    logins.invite()
    token = await logins.redeem(codes[-1])
    assert await logins.admits(token)
    later = clock.now() + LOGIN_SECONDS
    clock.now = lambda: later
    assert not await logins.admits(token)
    await logins.redeem(codes[-1])
    assert len(await site.store.records(LOGINS)) == 1


async def test_a_quiet_stream_has_heartbeats_until_its_login_ends(site, owner, monkeypatch):
    monkeypatch.setattr(api, "HEARTBEAT_SECONDS", 0.01)
    async with owner.http.get(site.url / "api/stream", headers=owner.headers) as response:
        while b"CaughtUp" not in await response.content.readline():
            pass
        assert await response.content.readline() == b"\n"
        [key] = await site.store.records(LOGINS)
        await site.store.commit([Write(LOGINS, key, None)])
        assert not (await response.read()).strip()


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("rebound.example", 403), ("127.0.0.1.rebound.example:80", 403)],
)
async def test_only_loopback_names_are_served(owner, host, status):
    headers = {**owner.headers, "Host": host}
    assert (await owner.request("GET", "/", headers=headers)).status == status
    pressed = await owner.request("POST", "/api/presses", json={"button": "x"}, headers=headers)
    assert pressed.status == status


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/stream", "/missing"])
async def test_every_response_forbids_framing_and_foreign_content(stranger, path):
    policy = (await stranger.request("GET", path)).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


async def test_a_busy_default_port_gives_way_to_a_free_one(unstarted):
    with ExitStack() as stack:
        with suppress(OSError):  # then it is busy already
            stack.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PORT)))
        unstarted.port = None
        await unstarted.start()
    assert unstarted.url.host == "127.0.0.1"
    assert unstarted.url.port != DEFAULT_PORT


async def test_a_busy_port_that_was_chosen_is_an_error_that_names_the_fix(unstarted):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        unstarted.port = taken.getsockname()[1]
        with pytest.raises(SetupError, match=rf"{unstarted.port}.*`port` under \[channels.web\]"):
            await unstarted.start()


@pytest.mark.parametrize("port", [-1, 65536, '"http"'])
async def test_what_is_no_port_is_a_config_error(unstarted, port):
    unstarted.port = port
    with pytest.raises(SetupError, match=r"channels\.web\.port"):
        await unstarted.start()
