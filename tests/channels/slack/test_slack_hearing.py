import pytest

from channels.slack import people, socket
from turngate import chat
from turngate.chat import Button, Remark
from turngate.stores import StoreError


def test_the_port_has_every_optional_part_but_a_command_menu(bot):
    parts = (chat.ChatPlatform, chat.History, chat.Files, chat.Receipts, chat.Streams, chat.Names)
    assert all(isinstance(bot.port, part) for part in parts)
    assert not isinstance(bot.port, chat.Commands)


async def test_only_the_first_message_opens_a_thread(bot, room, asked):
    reply = await bot.hears(room, "more", mention=False)
    assert (asked.text, asked.opening, asked.mentioned) == ("hello", True, True)
    assert (reply.opening, reply.mentioned) == (False, False)
    assert reply.address == asked.address
    assert reply.address.room == room.channel


async def test_a_message_and_its_answer_cost_one_call(bot, slack):
    slack.calls.clear()
    heard = await bot.hears(slack.direct())
    await bot.port.post(heard.address, bot.message("hi"), "tag")
    await bot.hears(slack.direct(), "thanks")
    assert slack.calls == {"chat.postMessage": 1}
    assert [message.text for message in bot.heard] == ["hello", "thanks"]


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<@U0TURNGATE>: a &lt;b&gt; &amp;lt;", "a <b> &lt;"),
        ("<http://a.example|a.example> <mailto:a@b.c|a@b.c>", "a.example a@b.c"),
        ("<https://a.example/?x&amp;y|docs>", "[docs](https://a.example/?x&y)"),
        ("<#C1|general> <#C2|> <!subteam^S1|@ops> <!here> <@W1>", "#general #C2 @ops @here @W1"),
        ("on <!date^1392734382^{date}|18 February>", "on 18 February"),
    ],
)
async def test_text_arrives_as_it_was_typed(bot, sent, typed):
    (heard,) = await bot.gets(user="U1", text=sent)
    assert heard.text == typed


async def test_a_forwarded_message_is_quoted(bot, slack):
    original = await slack.say(slack.lobby(), "a < b", user="teammate", mention=False)
    heard = await bot.hears(slack.direct(), "why?", reply_to=original)
    assert (heard.text, heard.quoting) == ("why?", Remark("Teammate", "a < b"))


async def test_an_edit_arrives_once_and_an_unfurl_not_at_all(bot, slack, asked):
    bot.heard.clear()
    await slack.edit(asked.id, "goodbye")
    await slack.unfurl(asked.id)
    await slack.until(lambda: slack.acknowledged(asked.id))
    (edit,) = bot.heard
    assert (edit.id, edit.address, edit.text, edit.edited) == (
        asked.id,
        asked.address,
        "goodbye",
        True,
    )


async def test_another_bot_is_a_service_whose_blocks_and_attachments_are_read(bot):
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": "Build &lt;7&gt;"}}]
    attachments = [{"title": "Failed", "fields": [{"title": "Step", "value": "lint"}]}]
    (heard,) = await bot.gets(
        subtype="bot_message",
        bot_id="B1",
        username="CI",
        text="summary",
        blocks=blocks,
        attachments=attachments,
    )
    assert (heard.sender.kind, heard.sender.name) == ("service", "CI")
    assert heard.text == "Build <7>\nFailed\nStep: lint"


async def test_notices_and_envelopes_that_nobody_wants_are_acknowledged(bot, slack):
    assert not await bot.gets(subtype="channel_join", user="U1", text="joined")
    assert not await bot.gets(type="app_home_opened", user="U1")
    shortcut = await slack.send_envelope("interactive", {"type": "shortcut", "callback_id": "x"})
    await slack.until(lambda: slack.acknowledged(shortcut))


async def test_a_name_is_asked_for_once_and_then_comes_with_messages(bot, slack, room, asked):
    assert asked.sender.name == asked.sender.id
    assert [await bot.port.name(asked.sender.id) for _ in range(2)] == ["Owner", "Owner"]
    assert (await bot.hears(room)).sender.name == "Owner"
    assert slack.calls["users.info"] == 1


async def test_a_direct_chat_is_opened_at_the_address_that_its_messages_have(bot, slack):
    address = await bot.port.direct(slack.user_id("teammate"))
    assert address == (await bot.hears(slack.direct("teammate"))).address


async def test_membership_of_a_group_is_never_cached(bot, slack):
    for members in ({"owner"}, {"teammate"}):
        slack.group = members
        is_member = await bot.port.is_member(slack.group_id, slack.user_id("owner"))
        assert is_member == ("owner" in members)


async def test_only_a_message_forwarded_within_its_room_is_replied_to(bot, slack, room, asked):
    post_id = await bot.port.post(asked.address, bot.message("Run it?"), "tag")
    (post,) = slack.posts()
    assert (await bot.hears(room, reply_to=post)).replies_to == post_id
    assert not (await bot.hears(slack.direct(), reply_to=post)).replies_to


async def test_only_so_many_names_are_kept(bot, slack, monkeypatch):
    monkeypatch.setattr(people, "REMEMBERED", 1)
    for name in ("owner", "teammate", "owner"):
        await bot.port.name(slack.user_id(name))
    assert slack.calls["users.info"] == 3


async def test_without_the_scope_for_names_ids_will_do(bot, slack):
    slack.scopes.remove("users:read")
    assert [await bot.port.name(user) for user in ("U1", "U2")] == ["U1", "U2"]
    assert slack.calls["users.info"] == 1


@pytest.mark.parametrize(
    ("name", "text", "heard"), [("model", "a&b", "/model a&b"), ("", "", "/help")]
)
async def test_the_slash_command_addresses_the_top_level(bot, slack, name, text, heard):
    await slack.command(slack.lobby(), name, text)
    (command,) = await slack.until(lambda: bot.heard)
    assert (command.text, command.mentioned) == (heard, True)
    await bot.port.show_working(command.address, command.id)
    await bot.port.post(command.address, bot.message("done"), "tag")
    assert slack.posts(slack.lobby())


async def test_ten_long_buttons_can_be_pressed(bot, slack, asked):
    buttons = tuple(Button(f"{n}" + "😀" * 74, f"id{n}") for n in range(10))
    await bot.port.post(asked.address, bot.message("Which?", buttons=buttons), "tag")
    (card,) = slack.posts()
    await slack.press(card, list(card.buttons)[9])
    await slack.until(lambda: slack.whispers)
    assert bot.presses == [("id9", asked.sender.id)]
    assert slack.whispers == [(asked.sender.id, "Noted <!here>")]


async def test_messages_are_begun_in_order_and_acknowledged_once_stored(bot, slack):
    bot.storing.clear()
    sent = [await slack.say(slack.direct(), str(n)) for n in range(20)]
    await slack.until(lambda: len(bot.heard) == 20)
    assert [message.id for message in bot.heard] == sent
    assert not any(map(slack.acknowledged, sent))
    bot.storing.set()
    await slack.until(lambda: all(map(slack.acknowledged, sent)))


async def test_what_was_not_stored_is_not_acknowledged(bot, slack):
    bot.failure = StoreError("the disk is full")
    lost = await slack.say(slack.direct(), "lost")
    await slack.until(lambda: bot.heard)
    bot.failure = None
    await bot.hears(slack.direct())
    assert not slack.acknowledged(lost)


async def test_a_dropped_socket_ends_the_listening(bot, slack):
    await slack.drop_connection()
    await bot.listening


async def test_a_silent_socket_is_given_up_and_closed(bot, slack, monkeypatch):
    monkeypatch.setattr(socket, "SILENCE_SECONDS", 0.3)
    await bot.restart()
    slack.freeze_connection()
    unheard = await slack.say(slack.direct(), "anyone?")
    await bot.listening
    await slack.until(lambda: not slack.open_sockets)
    monkeypatch.undo()
    await bot.listen()
    await slack.until(lambda: slack.acknowledged(unheard))


async def test_a_recycled_socket_is_replaced_before_it_is_closed(bot, slack):
    slack.retries = False
    await slack.refresh_connection()
    sent = [await slack.say(slack.direct(), str(n)) for n in range(20)]
    await slack.until(lambda: bot.connections == 2 and slack.open_sockets == 1)
    sent.append((await bot.hears(slack.direct())).id)
    assert [message.id for message in bot.heard] == sent
