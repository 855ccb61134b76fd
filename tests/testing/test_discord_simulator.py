import asyncio
from contextlib import asynccontextmanager
from unittest.mock import AsyncMock

import aiohttp
import discord
import pytest
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from turngate.testing.discord import DiscordSimulator


@pytest.fixture
async def sim(monkeypatch):
    async with DiscordSimulator() as simulator:
        api_url, token = simulator.settings()["api_url"], simulator.settings()["token"]
        headers = {"Authorization": f"Bot {token}"}
        async with aiohttp.request("GET", f"{api_url}/gateway/bot", headers=headers) as response:
            gateway = yarl.URL((await response.json())["url"])
        monkeypatch.setattr(Route, "BASE", api_url)
        monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", gateway)
        yield simulator


def make_client(content=True):
    intents = discord.Intents(guilds=True, messages=True, message_content=content)
    return discord.Client(intents=intents, guild_ready_timeout=0.01)


@asynccontextmanager
async def online(sim, content=True):
    async with make_client(content) as client:
        await client.login(sim.settings()["token"])
        running = asyncio.create_task(client.connect())
        await asyncio.wait_for(client.wait_until_ready(), 10)
        yield client
    await running
    await sim.until(lambda: not sim.connected)


@pytest.fixture
async def client(sim):
    async with online(sim) as client:
        yield client


@pytest.fixture
def channel(sim, client):
    return client.get_channel(int(sim.lobby().channel))


async def heard(client, event, cause, check=None):
    waiting = client.wait_for(event, check=check, timeout=10)
    await cause
    return await waiting


def buttons(*custom_ids, label="Allow"):
    view = discord.ui.View()
    for custom_id in custom_ids:
        view.add_item(discord.ui.Button(label=label, custom_id=custom_id))
    return view


async def test_a_mention_starts_a_thread_once_and_later_messages_land_in_it(sim, client):
    room = sim.thread()
    root = await heard(client, "message", sim.say(room, "hello"))
    assert root.mentions == [client.user] and root.guild.self_role.managed
    thread = await root.create_thread(name="hello")
    with pytest.raises(discord.HTTPException, match="160004"):
        await root.create_thread(name="hello")
    await thread.typing()
    await thread.send("hi")

    said = sim.say(room, "more", mention=False)
    more = await heard(client, "message", said, lambda message: not message.author.bot)
    assert (more.channel.id, more.channel.parent_id) == (root.id, root.channel.id)
    assert [post.text for post in sim.posts(room)] == ["hi"]
    assert sim.posts(sim.lobby()) == sim.violations == []


async def test_a_resume_replays_the_gap(sim, client):
    waiting = client.wait_for("message", timeout=10)
    await sim.drop_connection()
    message_id = await sim.say(sim.direct(), "in the gap")
    assert (await waiting).content == "in the gap"
    assert sim.acknowledged(message_id)
    assert (sim.calls["identify"], sim.calls["resume"]) == (1, 1)
    assert (await heard(client, "message", sim.redeliver(message_id))).id == int(message_id)


async def test_a_refused_resume_leads_to_a_fresh_session(sim, client):
    client.before_identify_hook = AsyncMock()  # the default pauses for five seconds
    sim.resumable = False
    await heard(client, "ready", sim.drop_connection())
    assert sim.calls["identify"] == 2


async def test_what_was_said_while_away_is_only_in_history(sim):
    room = sim.thread()
    ids = [await sim.say(room, str(n), age=60) for n in range(103)]
    async with online(sim) as client:
        thread = client.get_channel(int(room.thread))
        after = discord.Object(int(ids[1]))
        *missed, starter = [message async for message in thread.history(after=after, limit=None)]
    assert starter.type is discord.MessageType.thread_starter_message
    assert [str(message.id) for message in missed] == ids[2:]
    assert (discord.utils.utcnow() - missed[-1].created_at).total_seconds() >= 60
    assert not any(map(sim.acknowledged, ids))


async def test_without_the_content_intent_only_mentions_have_text(sim):
    async with online(sim, content=False) as client:
        aside = await heard(client, "message", sim.say(sim.lobby(), "aside", mention=False))
        mention = await heard(client, "message", sim.say(sim.lobby(), "hello"))
    assert aside.content == "" and mention.content.endswith("hello")


async def test_a_wrong_token_or_a_forbidden_intent_is_fatal(sim):
    async with make_client() as client:
        with pytest.raises(discord.LoginFailure):
            await client.login("wrong")
    async with make_client() as client:
        await client.login(sim.settings()["token"])
        client.http.token = "revoked"
        with pytest.raises(discord.ConnectionClosed, match="4004"):
            await client.connect()
    sim.content_intent = False
    async with make_client() as client:
        with pytest.raises(discord.PrivilegedIntentsRequired):
            await client.start(sim.settings()["token"])


async def test_an_edit_pings_unless_it_too_restricts_mentions(sim, channel):
    owner = sim.user_id("owner")
    only_owner = discord.AllowedMentions(everyone=False, users=[discord.Object(int(owner))])
    message = await channel.send(
        f"**Hi** <@{owner}> @everyone\n```py\nx = 1\n```",
        allowed_mentions=only_owner,
        suppress_embeds=True,
    )
    (post,) = sim.posts()
    assert (post.text, post.code) == ("Hi @owner @everyone\nx = 1", [("py", "x = 1")])
    assert (post.pings, post.previews_links) == ({owner}, False)
    await message.edit(content="@everyone")
    assert (post.pings, post.previews_links, post.edits) == ({owner, "everyone"}, True, 1)
    await message.delete()
    assert sim.posts() == [] == [message async for message in channel.history()]


async def test_a_nonce_prevents_a_repeat_only_while_it_is_remembered(sim, channel):
    first = await channel.send("once", nonce="n1")
    assert (await channel.send("once", nonce="n1")).id == first.id
    assert [message.nonce async for message in channel.history()] == [None]
    sim.remember_nonces = False
    await channel.send("once", nonce="n1")
    assert len(sim.posts()) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: {"content": " "},
        lambda: {"content": "😀" * 1001},
        lambda: {"content": "hi", "nonce": "n" * 26},
        lambda: {"view": buttons("x" * 101)},
        lambda: {"view": buttons("same", "same")},
        lambda: {"view": buttons("a1", label="x" * 81)},
    ],
)
async def test_a_bad_message_is_refused_and_noted(sim, channel, arguments):
    with pytest.raises(discord.HTTPException, match="400"):
        await channel.send(**arguments())
    assert len(sim.violations) == 1
    assert sim.posts() == []


async def test_a_long_thread_name_an_unknown_channel_and_an_unknown_route_are_noted(sim, client):
    root = await heard(client, "message", sim.say(sim.lobby(), "hello"))
    for request in (root.create_thread(name="x" * 101), client.fetch_channel(404), root.pin()):
        with pytest.raises(discord.HTTPException):
            await request
    assert len(sim.violations) == 3


@pytest.mark.parametrize("place", ["direct", "lobby"])
async def test_a_press_is_answered_once_and_can_be_followed_up_privately(sim, client, place):
    room = getattr(sim, place)()
    await (await client.fetch_channel(int(room.channel))).send("Run?", view=buttons("a1"))
    (card,) = sim.posts(room)
    press = await heard(client, "interaction", sim.press(card, "Allow"))
    await press.response.edit_message(content="Allowed", view=None)
    assert (press.data["custom_id"], card.text, card.buttons) == ("a1", "Allowed", {})

    late = await heard(client, "interaction", sim.press(card, "Allow"))
    await late.response.defer()
    await late.followup.send("Too late", ephemeral=True)
    again = await heard(client, "interaction", sim.press(card, "Allow"))
    await again.response.send_message("Still too late", ephemeral=True)
    assert sim.whispers == [(str(late.user.id), "Too late"), (str(late.user.id), "Still too late")]
    assert sim.violations == []


async def test_a_press_expires_when_it_is_not_answered_in_time(sim, client, channel):
    sim.press_deadline = 0
    await channel.send("Run?", view=buttons("a1"))
    press = await heard(client, "interaction", sim.press(sim.posts()[0], "Allow"))
    await sim.until(lambda: sim.violations)
    with pytest.raises(discord.NotFound, match="10062"):
        await press.response.defer()


async def test_the_library_waits_out_a_rate_limit(sim, channel):
    sim.retry_after = 0.02
    sim.fail("post", "rate_limit", times=2)
    await channel.send("hi")
    assert (len(sim.posts()), sim.throttled, sim.violations) == (1, 2, [])


async def test_headers_count_down_to_a_429(sim):
    sim.rate_limits = True
    url = f"{sim.settings()['api_url']}/channels/{sim.lobby().channel}/messages"
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bot {sim.settings()['token']}"}
    ) as http:
        responses = [await http.post(url, json={"content": "hi"}) for _ in range(6)]
    assert [response.headers["X-RateLimit-Remaining"] for response in responses] == list("432100")
    assert responses[-1].status == 429


@pytest.mark.parametrize("command", [{"name": "Stop"}, {"description": "x" * 101}])
async def test_a_bad_command_is_refused_and_noted(sim, client, command):
    menu = [{"name": "stop", "description": "Stop"} | command]
    with pytest.raises(discord.HTTPException, match="400"):
        await client.http.bulk_upsert_global_commands(client.application_id, menu)
    assert (len(sim.violations), sim.commands) == (1, [])


async def test_an_archived_thread_takes_no_edit_until_a_post_reopens_it(sim, client):
    root = await heard(client, "message", sim.say(room := sim.thread(), "hello"))
    thread = await root.create_thread(name="hello")
    message = await thread.send("one")
    await sim.archive(room)
    with pytest.raises(discord.HTTPException, match="50083"):
        await message.edit(content="two")
    await thread.send("three")
    await message.edit(content="two")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("**a.**b :smile:", "a.b 😄"),
        ("https://example.com/a\\_b", "https://example.com/a\\_b"),
        ("[a\\*b](https://example.com)", "a\\*b"),
    ],
)
async def test_markup_is_read_as_discord_reads_it(sim, channel, source, text):
    await channel.send(source)
    assert sim.posts()[0].text == text
