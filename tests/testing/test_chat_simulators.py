"""What all three simulators promise, checked with bare HTTP so that no library retries."""

import asyncio

import aiohttp
import pytest

from turngate.testing.discord import DiscordSimulator
from turngate.testing.slack import SlackSimulator
from turngate.testing.telegram import TelegramSimulator


@pytest.fixture(params=[TelegramSimulator, SlackSimulator, DiscordSimulator])
async def sim(request):
    async with request.param() as simulator:
        yield simulator


async def post(sim):
    """Post to the owner's direct chat and say whether the platform accepted it."""
    settings, channel, headers = sim.settings(), sim.direct().channel, {}
    match sim.name:
        case "telegram":
            path, body = f"/bot{settings['token']}/sendMessage", {"chat_id": channel, "text": "hi"}
        case "slack":
            path, body = "chat.postMessage", {"channel": channel, "text": "hi"}
            headers["Authorization"] = f"Bearer {settings['bot_token']}"
        case "discord":
            path, body = f"/channels/{channel}/messages", {"content": "hi"}
            headers["Authorization"] = f"Bot {settings['token']}"
    url = settings["api_url"] + path
    async with aiohttp.request("POST", url, json=body, headers=headers) as response:
        return response.ok and (await response.json()).get("ok", True)


async def test_people_keep_their_ids_and_rooms_keep_their_posts(sim):
    assert sim.user_id("owner") == sim.user_id("owner") != sim.user_id("user17")
    assert await post(sim)
    assert len(sim.posts(sim.direct())) == 1
    assert not any(map(sim.posts, (sim.direct("user17"), sim.thread(), sim.lobby())))


@pytest.mark.parametrize("fault", ["outage", "forbidden"])
async def test_a_fault_lasts_as_long_as_asked_and_is_no_violation(sim, fault):
    sim.fail("post", fault, times=2)
    assert [await post(sim) for _ in range(3)] == [False, False, True]
    sim.fail("post", fault, times=None)
    assert not any([await post(sim) for _ in range(3)])
    sim.recover()
    assert await post(sim)
    assert (len(sim.posts()), sim.violations) == (2, [])


async def test_ignoring_the_wait_in_a_429_is_a_violation(sim):
    sim.retry_after = 30
    sim.fail("post", "rate_limit")
    assert not await post(sim)
    assert (sim.throttled, sim.violations) == (1, [])
    assert not await post(sim)
    assert len(sim.violations) == 1


async def test_a_lost_response_still_takes_effect(sim):
    sim.fail("post", "lost_response")
    with pytest.raises(aiohttp.ClientConnectionError):
        await post(sim)
    assert len(sim.posts()) == 1


async def test_a_hung_request_takes_effect_and_does_not_block_shutdown(sim):
    sim.fail("post", "hang")
    hung = asyncio.create_task(post(sim))
    await sim.until(sim.posts)
    assert await post(sim) and not hung.done()
    await sim.stop()
    with pytest.raises(aiohttp.ClientConnectionError):
        await hung


async def test_a_button_that_was_never_shown_cannot_be_pressed(sim):
    await post(sim)
    with pytest.raises(LookupError, match="never showed 'Allow'"):
        await sim.press(sim.posts()[0], "Allow")


async def test_a_wait_that_times_out_says_where_and_what_was_seen(sim):
    await post(sim)
    with pytest.raises(TimeoutError, match=r"test_chat_simulators.py:\d+.*posts: \['hi'\]"):
        await sim.until(lambda: sim.whispers, timeout=0)
