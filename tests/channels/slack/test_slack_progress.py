from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.slack import render, streams
from turngate.chat import Action, ChatError, Outgoing
from turngate.markdown import Passage, Span
from turngate.testing.slack.content import addresses

HOSTILE = (
    "<!channel> <@U0000000001> &lt;!here&gt; ![a](https://a.example/i.png) www.b.example"
    " <https://c.example|c> https:\\/\\/d\\.example [e][1]\n\n[1]: //e.example"
)


@pytest.mark.parametrize("is_agent", [True, False])
@pytest.mark.parametrize("kind", ["thread", "direct"])
async def test_a_sign_of_work_can_be_cleared_after_a_restart(bot, slack, is_agent, kind):
    slack.is_agent, room = is_agent, getattr(slack, kind)()
    asked = await bot.hears(room)
    for _ in range(2):
        assert await bot.port.show_working(asked.address, asked.id) is None
    assert slack.working(room)
    assert bool(slack.calls["reactions.add"]) != (is_agent and kind == "thread")
    await bot.restart()
    await bot.port.clear_working(asked.address, asked.id)
    assert not slack.working(room)


async def test_an_app_that_may_show_no_sign_stops_trying(bot, slack, asked, caplog):
    slack.is_agent = False
    slack.scopes.remove("reactions:write")
    slack.calls.clear()
    for _ in range(2):
        await bot.port.show_working(asked.address, asked.id)
        await bot.port.clear_working(asked.address, asked.id)
    assert slack.calls == {"agents.sessions.setStatus": 1, "reactions.add": 1}
    assert caplog.text.count("reactions:write") == 1


async def test_a_stream_grows_and_ends_as_rich_text(bot, slack, room, asked):
    post_id = await bot.stream(asked.address, "", "One")
    for markdown in ("One two", "One two", "One two ", "One two **three**"):
        assert await bot.stream(asked.address, post_id, markdown) == post_id
    (post,) = slack.posts(room)
    assert (post.text, post.edits, slack.calls["chat.appendStream"]) == ("One two three", 0, 2)
    await bot.port.edit(asked.address, post_id, bot.message("<!here> done"))
    assert (post.text, post.pings, slack.calls["chat.update"]) == ("<!here> done", set(), 1)
    assert not slack.streaming(post) and not slack.working(room)


async def test_ending_a_stream_keeps_the_sign_of_work(bot, slack, room, asked):
    await bot.port.show_working(asked.address, asked.id)
    post_id = await bot.stream(asked.address, "", "First I will")
    await bot.port.edit(asked.address, post_id, bot.message("First I will look."))
    assert slack.working(room)


async def test_streamed_text_stays_text_wherever_it_is_cut(bot, slack, asked):
    post_id = ""
    for end in range(1, len(HOSTILE) + 1):
        post_id = await bot.stream(asked.address, post_id, HOSTILE[:end])
    (post,) = slack.posts()
    assert (post.pings, slack.unfurled, post.edits) == (set(), [], 0)
    assert post.text.startswith("<!channel> <@U0000000001>")


@given(st.lists(st.sampled_from([*"<>!@[]():/\\.&#;* \n", "https", "com", "lt", "58"])), st.data())
def test_any_text_is_made_inert_without_changing_what_was_sent(pieces, data):
    markdown = "".join(pieces)
    inert = render.inert(markdown)
    assert inert.startswith(render.inert(markdown[: data.draw(st.integers(0, len(markdown)))]))
    assert "<!" not in inert and "<@" not in inert and not addresses(inert)


@pytest.mark.parametrize("fault", ["lost_response", "outage", "rate_limit"])
async def test_a_failed_append_is_neither_lost_nor_doubled(bot, slack, asked, fault):
    slack.retry_after = 0
    post_id = await bot.stream(asked.address, "", "a")
    slack.fail("edit", fault)
    with pytest.raises(ChatError):
        await bot.stream(asked.address, post_id, "a b")
    await bot.stream(asked.address, post_id, "a b c")
    assert [post.text for post in slack.posts()] == ["a b c"]


@pytest.mark.parametrize("cause", ["retry", "expiry", "restart"])
async def test_a_stream_that_cannot_be_appended_to_goes_on_by_edits(bot, slack, asked, cause):
    post_id = await bot.stream(asked.address, "", "Wrong" if cause == "retry" else "See")
    if cause == "expiry":
        slack.expire_streams()
    elif cause == "restart":
        await bot.restart()
    await bot.stream(asked.address, post_id, "See https://a.example")
    assert [post.text for post in slack.posts()] == ["See https://a.example"]
    assert bot.port.budgets("restream", asked.address) == bot.port.budgets("edit", asked.address)


async def test_a_stream_stops_growing_at_the_cap(bot, slack, asked):
    post_id = ""
    for length in (5000, 7000, 9000):
        post_id = await bot.stream(asked.address, post_id, "a" + "😀" * length)
    assert slack.calls["chat.appendStream"] == 1


async def test_the_stop_button_is_heard_and_the_last_edit_still_lands(bot, slack, room, asked):
    post_id = await bot.stream(asked.address, "", "a")
    await slack.stop_generating(room)
    await slack.until(lambda: not slack.working(room))
    stop = bot.heard[-1]
    assert (stop.text, stop.address, stop.sender) == ("/stop", asked.address, asked.sender)
    for markdown in ("a b", "a b c"):
        await bot.stream(asked.address, post_id, markdown)
    (post,) = slack.posts()
    assert (post.text, slack.calls["chat.appendStream"]) == ("a", 1)
    await bot.port.edit(asked.address, post_id, bot.message("Stopped."))
    assert post.text == "Stopped."


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("link", [("docs", "https://a.example"), ("see https://a.example",)])
async def test_a_stream_gives_way_to_a_post_for_an_answer_with_a_link(
    bot, slack, asked, link, restart
):
    post_id = await bot.stream(asked.address, "", "See")
    if restart:
        await bot.restart()
    for _ in range(2):
        with pytest.raises(ChatError) as raised:
            await bot.port.edit(asked.address, post_id, bot.message(*link))
        assert raised.value.kind == "missing"
    assert not slack.posts()


async def test_a_guest_from_another_organisation_is_streamed_to(bot, slack, room):
    slack.outsiders["partner"] = "T0PARTNER"
    asked = await bot.hears(room, user="partner")
    assert await bot.stream(asked.address, "", "Hi", user="partner")


async def test_only_threads_stream_and_only_until_slack_refuses(bot, slack, asked):
    assert not bot.port.can_stream((await bot.hears(slack.direct())).address)
    assert bot.port.can_stream(asked.address)
    slack.may_stream = False
    with pytest.raises(ChatError) as raised:
        await bot.stream(asked.address, "", "a")
    assert raised.value.kind == "rejected" and not bot.port.can_stream(asked.address)


async def test_no_more_streams_are_open_than_can_be_stopped(bot, slack, asked, monkeypatch):
    monkeypatch.setattr(streams, "MAX_OPEN", 1)
    other = (await bot.hears(slack.thread())).address
    post_id = await bot.stream(asked.address, "", "a")
    assert bot.port.can_stream(asked.address) and not bot.port.can_stream(other)
    await bot.port.delete(asked.address, post_id)
    assert bot.port.can_stream(other)


async def test_a_preview_that_began_as_a_post_is_edited(bot, slack, asked):
    post_id = await bot.port.post(asked.address, bot.message("a"), "tag")
    assert await bot.stream(asked.address, post_id, "a b") == post_id
    assert [post.text for post in slack.posts()] == ["a b"]


async def test_a_post_notifies_exactly_the_people_it_mentions(bot, slack, room, asked):
    people = (asked.sender, (await bot.hears(room, user="teammate")).sender)
    await bot.port.post(asked.address, bot.message("<!here>", mentions=people), "tag")
    (post,) = slack.posts()
    assert post.text == "@owner @teammate\n\n<!here>"
    assert post.pings == {person.id for person in people}


async def test_every_action_has_a_budget(bot, asked):
    assert all(bot.port.budgets(action, asked.address) for action in get_args(Action))


@pytest.mark.parametrize(
    "passage",
    [
        Passage((Span(""),), "code"),
        Passage((Span(""), Span("deep")), depth=20, marker="•"),
        Passage((Span("long", url="https://a.example/" + "x" * 3000),)),
    ],
)
async def test_rich_text_keeps_within_block_kit(bot, asked, passage):
    assert await bot.port.post(asked.address, Outgoing((passage,)), "tag")
