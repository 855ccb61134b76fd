from typing import get_args

import pytest

from channels.telegram.platform import Settings, Telegram
from tests.support.ports import failure, most_calls, saying
from turngate.chat import Action, Address, Button, Preview, Upload
from turngate.testing.telegram.simulator import BOT_RATE, CHAT_RATE, GROUP_RATE


def preview(text, heard):
    return Preview(text, saying(text, buttons=(Button("Stop", "s"),)), heard.sender)


async def test_only_a_silent_post_is_silent(sim, port, inbox):
    address = (await inbox.hears(sim.direct())).address
    await port.post(address, saying("Working", silent=True), "a")
    await port.post(address, saying("Done"), "b")
    assert [post.silent for post in sim.posts()] == [True, False]


@pytest.mark.parametrize(
    ("labels", "rows"),
    [
        (["Allow", "Always", "Deny"], [3]),
        (list("0123456789"), [8, 2]),
        (["Yes", "No", "x" * 75, "Later"], [2, 1, 1]),
    ],
)
async def test_buttons_share_a_row_while_they_can_be_read(sim, port, inbox, labels, rows):
    buttons = tuple(Button(label, str(n)) for n, label in enumerate(labels))
    await port.post((await inbox.hears(sim.direct())).address, saying("?", buttons=buttons), "t")
    (post,) = sim.posts()
    assert list(post.buttons) == labels
    assert list(map(len, post.raw["reply_markup"]["inline_keyboard"])) == rows


@pytest.mark.parametrize("name", ["chart.png", "résumé 1.txt", "loop.gif"])
async def test_a_file_arrives_intact_in_its_topic(sim, port, inbox, name):
    room, data = sim.thread(), bytes(range(256))
    post_id = await port.upload((await inbox.hears(room)).address, Upload(name, data), "t")
    (post,) = sim.posts(room)
    assert (post.id, post.files) == (post_id, {name: data})
    assert (post.raw["disable_content_type_detection"] == "false") == (name == "chart.png")


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("lost_response", "ambiguous"), ("rate_limit", "unavailable"), ("forbidden", "unreachable")],
)
async def test_a_failed_upload_says_what_may_have_happened(sim, port, inbox, fault, kind):
    address = (await inbox.hears(sim.direct())).address
    sim.fail("upload", fault)
    assert (await failure(port.upload(address, Upload("a", b"a"), "t"))).kind == kind


async def test_typing_shows_in_the_topic_until_the_answer(sim, port, inbox):
    heard = await inbox.hears(room := sim.thread())
    assert await port.show_working(heard.address, heard.id) == 5
    assert sim.working(room) and not sim.working(sim.lobby())
    await port.post(heard.address, saying("Done"), "t")
    assert not sim.working(room)


async def test_only_a_private_chat_has_drafts_and_they_leave_no_message(sim, port, inbox):
    assert not port.can_stream((await inbox.hears(sim.thread())).address)
    heard = await inbox.hears(room := sim.direct())
    assert port.can_stream(heard.address)
    for text in ("One", "One **two**"):
        assert await port.stream(heard.address, "", preview(text, heard)) == ""
    assert (sim.draft(room), sim.posts()) == ("One two", [])
    await port.post(heard.address, saying("One two three"), "t")
    assert sim.draft(room) is None


@pytest.mark.parametrize("place", ["direct", "direct_topic"])
async def test_each_stop_of_a_draft_is_a_stop_command(sim, port, inbox, place):
    heard, stops = await inbox.hears(room := getattr(sim, place)()), []
    for _ in range(2):
        await port.stream(heard.address, "", preview("One", heard))
        await sim.stop_generating(room)
        stops.append(await inbox.next())
    assert {(s.text, s.address, s.sender) for s in stops} == {
        ("/stop", heard.address, heard.sender)
    }
    assert stops[0].id != stops[1].id


async def test_a_server_without_drafts_is_not_asked_again(sim, port, inbox):
    sim.has_drafts = False
    heard = await inbox.hears(sim.direct())
    assert (await failure(port.stream(heard.address, "", preview("One", heard)))).kind == "rejected"
    assert not port.can_stream(heard.address)


async def test_a_lost_topic_falls_back_on_a_private_chat_but_not_on_a_group(sim, port, inbox):
    rooms = sim.direct_topic(), sim.thread()
    private, shared = [(await inbox.hears(room)).address for room in rooms]
    for room in rooms:
        sim.delete_topic(room)
    await port.edit(private, await port.post(private, saying("Remind"), "a"), saying("Reminder"))
    assert (await failure(port.post(shared, saying("Secret"), "b"))).kind == "unreachable"
    assert [(post.text, post.thread) for post in sim.posts()] == [("Reminder", None)]
    assert sim.calls["sendMessage"] == 3


async def test_posts_follow_a_group_that_became_a_supergroup(sim, port, inbox):
    address = (await inbox.hears(sim.basic_group())).address
    old = await port.post(address, saying("Before"), "a")
    room = sim.upgrade_group()
    new = await port.post(address, saying("After"), "b")
    await port.upload(address, Upload("a.txt", b"a"), "c")
    assert sim.calls["sendDocument"] == 1

    restarted = Telegram(Settings(**sim.settings()))
    await restarted.edit(address, new, saying("Edited"))
    assert (await failure(restarted.edit(address, old, saying("Edited")))).kind == "missing"
    await restarted.close()
    assert [post.text for post in sim.posts(room)] == ["Edited", ""]


async def test_every_action_has_a_budget_and_messages_keep_inside_the_limits(port):
    group = Address("-100/7")
    assert all(port.budgets(action, group) for action in get_args(Action))
    budgets = port.budgets("post", group)
    assert budgets == port.budgets("edit", group) == port.budgets("upload", Address("-100/8"))
    for budget, (calls, seconds) in zip(budgets, (CHAT_RATE, GROUP_RATE, BOT_RATE), strict=True):
        assert most_calls(budget, seconds) <= calls
