import pytest

from turngate.chat import ChatError, Remark, Upload


async def test_remarks_are_what_others_said_before_with_their_names(bot, slack, room):
    slack.page_size = 1
    root = await bot.hears(room, "it broke", user="teammate", mention=False)
    await bot.port.post(root.address, bot.message("ours"), "tag")
    build = await bot.hears(room, "red", user="ci", bot=True, mention=False, files={"log": b"x"})
    question = await bot.hears(room, "why?")
    await bot.hears(room, "later")
    remarks = [Remark("Teammate", "it broke"), Remark("ci", "red\n[file: log]")]
    assert await bot.port.remarks(root.address, 0, question.id) == remarks
    assert await bot.port.remarks(root.address, root.sent_at, question.id) == remarks[1:]
    assert await bot.port.remarks(root.address, build.sent_at, question.id) == []
    assert await bot.port.remarks(root.address, 0, root.id) == []


async def test_a_long_thread_gives_its_root_and_its_end(bot, slack, room, asked):
    sent = [await slack.say(room, str(n), mention=False) for n in range(61)]
    remarks = await bot.port.remarks(asked.address, 0, sent[-1])
    assert "hello" in remarks[0].text
    assert [remark.text for remark in remarks[1:]] == [str(n) for n in range(11, 60)]
    assert slack.calls["users.info"] == 1


async def test_a_thread_under_our_own_post_begins_with_all_of_it(bot, slack, room):
    await slack.command(slack.lobby(), "status")
    (command,) = await slack.until(lambda: bot.heard)
    room.thread = await bot.port.post(command.address, bot.message("long " * 99), "tag")
    question = await bot.hears(room)
    (remark,) = await bot.port.remarks(question.address, 0, question.id)
    assert remark.text == "long " * 99


async def test_catching_up_leaves_out_strangers_direct_chats_and_bots(bot, slack, room, asked):
    await slack.say(room, "beep", user="ci", bot=True)
    await slack.say(room, "reply")
    mine, _ = slack.direct(), slack.direct("stranger")
    lobby, direct = await bot.port.rooms(0, {asked.sender.id})
    assert (direct.id, direct.direct) == (mine.channel, True)
    assert [message.text for message in await bot.port.missed(lobby, 0)] == ["hello", "reply"]


async def test_a_stream_whose_start_was_lost_is_found_and_finished(bot, slack, asked):
    previous = await bot.port.post(asked.address, bot.message("earlier"), "one")
    await bot.port.upload(asked.address, Upload("a.txt", b"a"), "two")
    slack.fail("post", "lost_response")
    with pytest.raises(ChatError) as lost:
        await bot.stream(asked.address, "", "Hel")
    assert lost.value.kind == "ambiguous"
    await bot.restart()
    found = await bot.port.find(asked.address, "three", previous, 0)
    await bot.port.edit(asked.address, found, bot.message("Hello"))
    assert [post.text for post in slack.posts()] == ["earlier", "", "Hello"]


async def test_files_other_posts_and_older_streams_are_never_found(bot, asked):
    previous = await bot.stream(asked.address, "", "older")
    await bot.port.upload(asked.address, Upload("a.txt", b"a"), "one")
    tagged = await bot.port.post(asked.address, bot.message("other"), "two")
    assert await bot.port.find(asked.address, "one", previous, 0) is None
    assert await bot.port.find(asked.address, "two", previous, 0) == tagged
