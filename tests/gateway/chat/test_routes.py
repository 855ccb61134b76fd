import pytest

from turngate.blocks import SetupError
from turngate.testing.model import Reply


async def test_the_narrowest_route_picks_the_agent(unstarted, chat):
    bot, tables = unstarted, unstarted.installation.tables
    tables["agents.wide"] = {"where": chat.name, "model": "wide"}
    tables["agents.site"] = {"where": [f"{chat.name}/{chat.shared_channel}"], "model": "site"}
    tables["agents.site"] |= {"workspace": "site", "tools": ["shell"], "instructions": "Be Site."}
    await bot.start()
    await bot.ask(chat.direct(), "one")
    await chat.press(await bot.propose(thread := chat.thread(), "pwd"), "Allow")
    await bot.sees(thread, f"echo: {bot.installation.folder}/site")
    wide, site, _ = bot.model.requests
    assert (wide.model, site.model, site.tools) == ("wide", "site", ["shell"])
    assert site.system.endswith("Be Site.")


async def test_whoami_names_a_place_that_a_route_can_use_and_history_moves_with_it(bot, chat):
    await bot.ask(thread := chat.thread(), "one", "first")
    told = await bot.command(thread, "/whoami", "your role is owner")
    place = told.partition("This is ")[2].split()[0]
    bot.installation.tables["agents.own"] = {"where": place, "model": "own"}
    await bot.restart()
    await bot.ask(thread, "two", "second")
    await bot.ask(chat.thread(), "three", "third")
    assert [(r.model, len(r.messages)) for r in bot.model.requests[1:]] == [("own", 3), ("sim", 1)]


@pytest.mark.platforms("telegram", "slack")  # discord.py has one API address for the process
async def test_two_accounts_on_one_platform_admit_different_people(unstarted, chat):
    async with type(chat)() as other:
        other.user_id("owner")
        table = {**other.settings(), "platform": chat.name, "allow": [other.user_id("teammate")]}
        unstarted.installation.tables["channels.second"] = {**table, "pairing": False}
        await unstarted.start()
        await other.until(lambda: other.connected)
        await other.say(other.direct(), "ignored")
        unstarted.model.script(Reply("from the second"))
        await other.say(other.direct("teammate"), "hello")
        [post] = await other.until(other.posts)
        await unstarted.ask(chat.direct("teammate"), "hello")
        assert post.text == "from the second"
        assert [len(request.messages) for request in unstarted.model.requests] == [1, 1]
        await unstarted.stop()


@pytest.mark.platforms("telegram")
@pytest.mark.parametrize(
    ("where", "words"), [("telegarm/1", 'Did you mean "telegram"'), ("telegram", "already goes")]
)
async def test_a_route_that_cannot_work_stops_the_start(unstarted, where, words):
    unstarted.installation.tables |= {
        "agents.a": {"where": "telegram"},
        "agents.b": {"where": where},
    }
    with pytest.raises(SetupError, match=words):
        await unstarted.start()
