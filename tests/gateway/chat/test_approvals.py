import pytest

from turngate.testing.model import Reply


async def test_allow_runs_the_command_once_and_the_card_says_who(bot, chat, room):
    card = await bot.propose(room, "echo ran >> runs; echo finished")
    assert (card.code, [*card.buttons][:2]) == (
        [("sh", "echo ran >> runs; echo finished")],
        ["Allow", "Deny"],
    )
    assert bot.runs() == 0
    presses = [await chat.press(card, "Allow") for _ in range(2)]
    await bot.sees(room, "echo: finished")
    await chat.until(lambda: all(map(chat.acknowledged, presses)) and chat.whispers)
    assert (bot.runs(), card.buttons) == (1, {})
    assert "allowed by owner" in card.text.lower()
    assert "Too late" in chat.whispers[0][1]


async def test_a_card_in_a_shared_room_notifies_the_asker_only(bot, chat):
    card = await bot.propose(chat.thread(), "echo @everyone @owner <!here>", user="teammate")
    assert card.pings == {chat.user_id("teammate")}


async def test_deny_runs_nothing_and_the_model_is_told(bot, chat, room):
    card = await bot.propose(room)
    await chat.press(card, "Deny", user="owner")
    await bot.sees(room, "echo: Not run")
    assert bot.runs() == 0
    assert "Denied by" in card.text


@pytest.mark.parametrize("user", ["stranger", "guest"])
async def test_a_press_by_someone_who_may_not_approve_changes_nothing(bot, chat, user):
    card = await bot.propose(thread := chat.thread())
    await chat.press(card, "Allow", user=user)
    await chat.until(lambda: chat.whispers)
    assert chat.whispers == [(chat.user_id(user), "You may not decide this.")]
    assert (bot.runs(), "Allow" in card.buttons) == (0, True)
    await chat.press(card, "Allow", user="teammate")
    await bot.sees(thread, "echo:")
    assert bot.runs() == 1


async def test_an_expired_card_says_so_and_runs_nothing(bot, chat):
    card = await bot.propose(chat.direct())
    bot.installation.clock.skip(72 * 3600)
    await bot.sees(chat.direct(), "Expired")
    await chat.press(card, "Allow")
    await chat.until(lambda: chat.whispers)
    assert "Expired" in chat.whispers[0][1]
    assert "expired" in (await bot.heard(2))[-1]
    assert bot.runs() == 0


async def test_text_with_a_card_open_is_no_consent_but_can_replace_the_call(bot, chat, room):
    card = await bot.propose(room)
    await chat.say(room, "yes, but differently")
    offer = await bot.card(room, "Deny and do this instead")
    assert "Run a command" in offer.text
    await chat.press(offer, "Deny and do this instead")
    assert (await bot.heard(2))[-1].endswith("yes, but differently")
    await bot.settled()
    assert (bot.runs(), card.buttons, offer.buttons) == (0, {}, {})


async def test_a_card_shows_all_of_a_long_command_and_hides_no_character(bot, chat):
    command = "\n".join(f"echo {n} ```" for n in range(150)) + "\u202e\u200bend"
    card = await bot.propose(chat.direct(), command)
    shown = "\n".join(text for post in chat.posts() for _, text in post.code)
    assert shown.replace("\u200b", "") == command.replace("\u202e\u200b", "‹U+202E›‹U+200B›")  # noqa: RUF001
    assert [post for post in chat.posts() if post.buttons] == [card] == chat.posts()[-1:]


@pytest.mark.platforms("telegram")
@pytest.mark.parametrize(
    ("user", "path", "asks"),
    [("owner", "notes.txt", False), ("owner", ".env", True), ("guest", "notes.txt", True)],
)
async def test_reading_needs_consent_only_for_credentials_and_guests(bot, chat, user, path, asks):
    (bot.installation.workspace / path).write_text("contents")
    bot.model.script(Reply(calls=[("read", {"path": path})]))
    await chat.say(room := chat.direct(user), "read it")
    post = await bot.sees(room, "")
    assert (bool(post.buttons), "contents" in post.text) == (asks, not asks)


@pytest.mark.platforms("telegram")
@pytest.mark.parametrize("path", ["config.toml", "home/state/turngate.db"])
async def test_file_tools_cannot_reach_config_or_state_even_inside_the_workspace(
    unstarted, chat, path
):
    unstarted.installation.tables["agent"]["workspace"] = "."
    await unstarted.start()
    unstarted.model.script(Reply(calls=[("read", {"path": path})]))
    await chat.say(chat.direct(), "read it")
    assert await unstarted.sees(chat.direct(), "off limits")
