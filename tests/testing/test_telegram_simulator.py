import asyncio

import aiohttp
import pytest
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity, User
from telegram.error import BadRequest, Conflict, Forbidden, InvalidToken, NetworkError, RetryAfter
from telegram.request import HTTPXRequest

from turngate.testing.telegram import TelegramSimulator

pytestmark = pytest.mark.filterwarnings("ignore::telegram.warnings.PTBDeprecationWarning")


@pytest.fixture
async def telegram():
    async with TelegramSimulator() as simulator:
        yield simulator


def make_bot(telegram, token=None):
    # Loading certificates and proxy settings is slow, and loopback needs neither.
    request = HTTPXRequest(httpx_kwargs={"verify": False, "trust_env": False})
    token = token or telegram.settings()["token"]
    return Bot(token, f"{telegram.url}/bot", request=request, get_updates_request=request)


@pytest.fixture
async def bot(telegram):
    async with make_bot(telegram) as bot:
        yield bot


def keyboard(payload):
    return InlineKeyboardMarkup([[InlineKeyboardButton("Allow", callback_data=payload)]])


async def test_an_update_is_offered_until_an_offset_confirms_it(telegram, bot):
    message_id = await telegram.say(telegram.direct(), "hello")
    (update,) = await bot.get_updates()
    assert str(update.message.from_user.id) == telegram.user_id("owner")
    assert await bot.get_updates() == (update,)
    assert not telegram.acknowledged(message_id)

    assert await bot.get_updates(update.update_id + 1) == ()
    assert telegram.acknowledged(message_id)

    await telegram.redeliver(message_id)
    assert await bot.get_updates(update.update_id + 1) == (update,)
    assert await bot.get_updates(update.update_id + 1) == ()


async def test_a_second_poll_ends_the_first_with_a_conflict(telegram, bot):
    first = asyncio.create_task(bot.get_updates(timeout=30))
    await telegram.until(lambda: telegram.connected)
    second = asyncio.create_task(bot.get_updates(timeout=30))
    with pytest.raises(Conflict):
        await first
    await telegram.say(telegram.direct(), "hello")
    assert len(await second) == 1


async def test_a_poll_that_either_side_drops_is_no_longer_connected(telegram, bot):
    poll = asyncio.create_task(bot.get_updates(timeout=30))
    await telegram.until(lambda: telegram.connected)
    await telegram.drop_connection()
    with pytest.raises(NetworkError):
        await poll

    poll = asyncio.create_task(bot.get_updates(timeout=30))
    await telegram.until(lambda: telegram.connected)
    poll.cancel()
    await telegram.until(lambda: not telegram.connected)


async def test_only_a_topic_is_marked_as_one(telegram, bot):
    topic, lobby = telegram.thread(), telegram.lobby()
    await bot.send_message(topic.channel, "in the topic", message_thread_id=int(topic.thread))
    await bot.send_message(lobby.channel, "in General")
    (general,) = telegram.posts(lobby)
    await telegram.say(topic, "/stop now")
    await telegram.say(lobby, "thanks", reply_to=general)

    command, reply = (update.message for update in await bot.get_updates())
    assert command.is_topic_message and command.text == f"/stop@{bot.username} now"
    assert reply.message_thread_id and not reply.is_topic_message
    assert list(reply.parse_entities().values()) == [f"@{bot.username}"]
    assert [post.text for post in telegram.posts(topic)] == ["in the topic"]


async def test_entities_are_measured_in_utf16_and_names_in_code_do_not_ping(telegram, bot):
    room, teammate = telegram.direct(), User(int(telegram.user_id("teammate")), "T", False)
    entities = [
        MessageEntity("pre", 3, 9, language="py"),
        MessageEntity("text_mention", 20, 1, user=teammate),
    ]
    await bot.send_message(room.channel, "😀 @property @owner T", entities=entities)
    (post,) = telegram.posts(room)
    assert post.code == [("py", "@property")]
    assert post.pings == {telegram.user_id("owner"), telegram.user_id("teammate")}
    assert post.previews_links


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": " \n"},
        {"text": "x" * 4097},
        {"entities": [MessageEntity("bold", 0, 999)]},
        {"entities": [MessageEntity("bold", 1, 3)]},
        {"entities": [MessageEntity("bold", 2, 5), MessageEntity("code", 3, 2)]},
        {"entities": [MessageEntity("bold", 2, 3), MessageEntity("italic", 3, 3)]},
        {"entities": [MessageEntity("bold", 2 + n, 1) for n in range(101)]},
        {"entities": [MessageEntity("text_link", 2, 1, url="/relative")]},
        {"reply_markup": keyboard("é" * 33)},
        {"chat_id": 404},
        {"message_thread_id": 1},
        {"reply_to_message_id": 404},
    ],
)
async def test_a_bad_message_is_refused_and_noted(telegram, bot, arguments):
    with pytest.raises(BadRequest):
        defaults = {"chat_id": telegram.lobby().channel, "text": "😀" + "x" * 200}
        await bot.send_message(**defaults | arguments)
    assert len(telegram.violations) == 1
    assert telegram.posts() == []


async def test_repeating_an_edit_or_a_delete_fails_without_blame(telegram, bot):
    message = await bot.send_message(telegram.direct().channel, "draft")
    (post,) = telegram.posts()
    await message.edit_text("final")
    with pytest.raises(BadRequest, match="not modified"):
        await message.edit_text("final")
    await message.delete()
    with pytest.raises(BadRequest, match="not found"):
        await message.delete()
    assert (post.text, post.edits, post.deleted) == ("final", 1, True)
    assert telegram.violations == []


async def test_a_removed_button_can_still_be_pressed_and_answered(telegram, bot):
    card = await bot.send_message(telegram.direct().channel, "Run?", reply_markup=keyboard("a1"))
    await card.edit_text("Expired")
    (post,) = telegram.posts()
    press = await telegram.press(post, "Allow", user="stranger")
    (update,) = await bot.get_updates()
    await update.callback_query.answer("Not for you")
    assert (post.buttons, update.callback_query.data) == ({}, "a1")
    assert telegram.whispers == [(telegram.user_id("stranger"), "Not for you")]
    assert telegram.acknowledged(press)


async def test_an_unanswered_press_is_a_violation(telegram, bot):
    telegram.press_deadline = 0
    await bot.send_message(telegram.direct().channel, "Run?", reply_markup=keyboard("a1"))
    await telegram.press(telegram.posts()[0], "Allow")
    await bot.get_updates()
    await telegram.until(lambda: telegram.violations)


async def test_housekeeping_calls_are_checked_too(telegram, bot):
    await bot.delete_webhook()
    await bot.send_chat_action(telegram.direct().channel, "typing")
    await bot.set_my_commands([("stop", "Stop the turn")])
    with pytest.raises(BadRequest):
        await bot.set_my_commands([("Stop-It", "Stop the turn")])
    assert telegram.commands == ["stop"]


async def test_a_json_body_is_accepted(telegram):
    url = f"{telegram.url}/bot{telegram.settings()['token']}/sendMessage"
    body = {"chat_id": int(telegram.direct().channel), "text": "hi"}
    body["link_preview_options"] = {"is_disabled": True}
    async with aiohttp.request("POST", url, json=body) as response:
        assert response.status == 200
    assert not telegram.posts()[0].previews_links


async def test_a_wrong_token_is_unauthorized(telegram):
    bot = make_bot(telegram, "1:wrong")
    with pytest.raises(InvalidToken):
        await bot.initialize()
    await bot.shutdown()


@pytest.mark.parametrize(
    ("fault", "error"),
    [("outage", NetworkError), ("forbidden", Forbidden), ("rate_limit", RetryAfter)],
)
async def test_faults_surface_as_the_librarys_own_errors(telegram, bot, fault, error):
    telegram.fail("post", fault)
    with pytest.raises(error):
        await bot.send_message(telegram.direct().channel, "hi")


async def test_sends_and_edits_share_a_chats_budget(telegram, bot):
    telegram.rate_limits = True
    message = await bot.send_message(telegram.direct().channel, "1")
    await message.edit_text("2")
    await message.edit_text("3")
    with pytest.raises(RetryAfter):
        await message.edit_text("4")
    await bot.send_message(telegram.direct("teammate").channel, "another chat")
    assert (telegram.throttled, telegram.violations) == (1, [])


@pytest.mark.parametrize(("place", "draft_id"), [("lobby", 1), ("direct", 0)])
async def test_a_draft_needs_a_private_chat_and_an_id(telegram, bot, place, draft_id):
    with pytest.raises(BadRequest):
        await bot.send_message_draft(int(getattr(telegram, place)().channel), draft_id, "One")
    assert len(telegram.violations) == 1


async def test_only_a_draft_that_offers_it_can_be_stopped(telegram, bot):
    await bot.send_message_draft(int(telegram.direct().channel), 1, "One")
    with pytest.raises(LookupError):
        await telegram.stop_generating(telegram.direct())


async def test_a_file_past_the_limit_is_announced_but_not_served(telegram, bot):
    await telegram.say(telegram.direct(), "", files={"big": bytes(20 * 2**20 + 1)})
    (update,) = await bot.get_updates()
    with pytest.raises(BadRequest, match="too big"):
        await update.message.document.get_file()
