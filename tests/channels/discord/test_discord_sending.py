import asyncio
from typing import get_args

import pytest

from tests.support.ports import failure, most_calls, saying
from turngate.chat import Action, Address, Button, Upload
from turngate.testing.discord.simulator import GLOBAL_RATE, ROUTE_RATE


@pytest.mark.parametrize(
    ("place", "calls"),
    [("direct", {"create_message": 1}), ("thread", {"start_thread": 1, "create_message": 1})],
)
async def test_a_plain_answer_makes_no_needless_call(sim, port, inbox, place, calls):
    sim.calls.clear()
    await port.post((await inbox.hears(getattr(sim, place)())).address, saying("Hi"), "t")
    assert sim.calls == calls


async def test_typing_shows_in_the_thread_where_the_answer_will_be(sim, port, inbox):
    heard = await inbox.hears(room := sim.thread(), "🎉" * 80)
    assert await port.show_working(heard.address, heard.id) == 10
    assert sim.working(room) and not sim.working(sim.lobby())
    await port.post(heard.address, saying("Done"), "t")
    assert not sim.working(room)


async def test_typing_and_an_answer_at_once_open_one_thread(sim, port, inbox):
    heard = await inbox.hears(sim.thread())
    typing = port.show_working(heard.address, heard.id)
    await asyncio.gather(typing, port.post(heard.address, saying("Done"), "t"))
    assert sim.calls["start_thread"] == 1


async def test_only_a_silent_post_is_silent(sim, port, inbox):
    address = (await inbox.hears(sim.direct())).address
    await port.post(address, saying("Working", silent=True), "a")
    await port.post(address, saying("Done"), "b")
    assert [post.silent for post in sim.posts()] == [True, False]


async def test_ten_long_buttons_fit_and_can_be_pressed(sim, port, inbox):
    labels = [f"{n}" * 75 for n in range(9)] + ["🎉" * 75]
    buttons = tuple(Button(label, f"id{n}") for n, label in enumerate(labels))
    await port.post((await inbox.hears(sim.direct())).address, saying("?", buttons=buttons), "t")
    (post,) = sim.posts()
    assert list(post.buttons)[:9] == labels[:9]
    press = await sim.press(post, list(post.buttons)[9])
    await sim.until(lambda: sim.acknowledged(press))
    assert inbox.presses == ["id9"]


async def test_a_post_in_an_archived_thread_can_be_edited(sim, port, inbox):
    address = (await inbox.hears(room := sim.thread())).address
    post_id = await port.post(address, saying("Allow?"), "t")
    await sim.archive(room)
    await port.edit(address, post_id, saying("Expired"))
    assert [post.text for post in sim.posts(room)] == ["Expired"]


async def test_a_file_whose_response_was_lost_is_found_and_not_repeated(sim, port, inbox):
    heard, file = await inbox.hears(room := sim.thread()), Upload("chart.png", bytes(range(256)))
    sim.fail("upload", "lost_response")
    assert (await failure(port.upload(heard.address, file, "t"))).kind == "ambiguous"
    found = await port.find(heard.address, "t", "", heard.sent_at)
    assert await port.upload(heard.address, file, "t") == found
    assert [post.files for post in sim.posts(room)] == [{file.name: file.data}]


async def test_every_action_has_a_budget_that_keeps_inside_the_limits(port):
    address = Address("1")
    assert all(port.budgets(action, address) for action in get_args(Action))
    budgets = port.budgets("post", address)
    assert budgets == port.budgets("upload", address)
    for budget, (calls, seconds) in zip(budgets, (ROUTE_RATE, GLOBAL_RATE), strict=True):
        assert most_calls(budget, seconds) <= calls
