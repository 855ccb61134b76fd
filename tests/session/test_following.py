import asyncio
from contextlib import aclosing

from session.feed import RECENT_EVENTS
from tests.support.kernel import NEVER, quiet
from turngate.events import CaughtUp, Draft
from turngate.tools import MASK


async def until_caught_up(items):
    seen = []
    while not isinstance(item := await anext(items), CaughtUp):
        seen.append(item)
    return seen


async def test_a_slow_follower_misses_nothing_and_slows_nobody(kernel):
    await kernel.say("first")
    async with aclosing(kernel.session.follow(2, 0)) as items:
        seen = [await anext(items)]
        for n in range(RECENT_EVENTS):
            await kernel.say(str(n))
        await kernel.do(lambda tx: tx.hand_over("fresh"))
        seen += await until_caught_up(items)
    assert seen == (await kernel.events())[2:]


async def test_drafts_are_whole_and_hide_a_secret_that_is_split_between_chunks(kernel):
    kernel.secrets.add("0123456789abcdef")
    kernel.blocks.replies.append(NEVER)
    await kernel.say("go")
    async with aclosing(kernel.session.follow(0, 0)) as items:
        await until_caught_up(items)
        kernel.blocks.on_delta("text", "key 01234567")
        assert await anext(items) == Draft("key ", "")
        kernel.blocks.on_delta("text", "89abcdef!")
        assert await anext(items) == Draft(f"key {MASK}!", "")


async def test_drafts_after_the_first_wait_for_the_interval(kernel):
    kernel.blocks.replies.append(NEVER)
    await kernel.say("go")
    async with aclosing(kernel.session.follow(0, 3600)) as items:
        await until_caught_up(items)
        kernel.blocks.on_delta("text", "a")
        assert await anext(items) == Draft("a", "")
        following = asyncio.ensure_future(anext(items))
        kernel.blocks.on_delta("text", "b")
        await quiet()
        assert not following.done()
        await kernel.say("an event does not wait")
        assert (await following).type == "InputReceived"
