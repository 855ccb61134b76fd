import asyncio
from dataclasses import replace
from itertools import count

import pytest

from config import files
from config.secrets import Secrets
from gateway.spending import Spending, ledger
from session.context import Context
from session.state import Input, State, Turn
from session.stores.memory import MemoryStore
from tests.support.clock import SkippingClock
from turngate import events as e
from turngate.agents import Agent
from turngate.blocks import SetupError
from turngate.messages import AssistantMessage, Usage, UserMessage
from turngate.principals import Principal
from turngate.providers import ProviderError

ADA, BOB = Principal("slack", "U1", "Ada"), Principal("slack", "U2", "Bob")
ADA_ON_HER_PHONE = Principal("telegram", "1", "Ada")
MODEL = "openai/sim"
PROMPT = UserMessage("word" * 96)  # estimated at 100 tokens
DAY = 24 * 3600


def state(asker=ADA, session="s", spent=None, extended=0, model=MODEL, messages=(PROMPT,)):
    spent = {model: spent} if isinstance(spent, Usage) else spent or {}
    inputs = (Input("i", asker, "test", e.InputReceived("")),)
    turn = Turn("t", inputs, 0, spent=spent, extended=extended)
    agent, context = Agent(*model.split("/", 1), "", "/w", ()), Context.of(messages)
    return State(session, agent, context=context, turn=turn, spent=spent, extended=extended)


def reply(usage):
    return e.ModelReplied(AssistantMessage("word" * 46), usage, MODEL)  # estimated at 50


class Rig:
    def __init__(self, folder):
        self.folder, self.numbers = folder, count()
        self.store, self.clock = MemoryStore(), SkippingClock()
        self.clock.skip(DAY - self.clock.now() % DAY + 60)

    async def load(self, budgets):
        path = self.folder / "config.toml"
        path.write_text(f"[budgets]\n{budgets}")
        config = files.load(path, {"TURNGATE_HOME": str(self.folder / "home")}, Secrets())
        self.spending = Spending(config, self.store, self.clock, self.identity)
        await self.spending.load()

    def identity(self, principal):
        return "ada" if principal in (ADA, ADA_ON_HER_PHONE) else principal.id

    def event(self, fact, by=ADA, session="s"):
        n = next(self.numbers)
        return e.Event(f"e{n}", n, self.clock.now(), session, "t", "", "test", by, "", 1, fact)

    async def commit(self, *arguments, **options):
        events = [self.event(*arguments, **options)]
        changes = [*self.spending.changes(events)]
        await asyncio.sleep(0)
        await self.store.commit(changes)
        self.spending.committed(events)

    async def broken(self, *arguments, **options):
        overrun = await self.spending.check(state(*arguments, **options))
        return overrun and overrun.scope

    def lines(self, **options):
        return self.spending.describe(state(**options), ADA)


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


async def test_with_no_caps_nothing_is_blocked_or_stored(rig):
    await rig.load("")
    assert not await rig.broken(spent=Usage(10**9, 10**9))
    assert not rig.spending.changes([rig.event(reply(Usage(1, 1)))])
    assert rig.lines() == []


@pytest.mark.parametrize("scope", ["turn", "session"])
async def test_a_cap_counts_the_request_and_an_extension_adds_a_whole_allowance(rig, scope):
    await rig.load(f"{scope}_tokens = 1000")
    assert not await rig.broken(spent=Usage(800, 100))
    assert await rig.broken(spent=Usage(800, 101)) == scope
    assert not await rig.broken(spent=Usage(1800, 100), extended=1)
    overrun = await rig.spending.check(state(spent=Usage(1800, 101), extended=1))
    assert overrun.message == (
        f"This {scope} has used 1,901 of 2,000 tokens,"
        " and the next model call needs about 100 more."
    )


async def test_a_new_turn_has_its_own_allowance_but_shares_the_sessions(rig):
    await rig.load("turn_tokens = 500\nsession_tokens = 1000")
    overrun = await rig.spending.check(replace(state(), spent={MODEL: Usage(900, 50)}))
    assert overrun.scope == "session"


async def test_a_persons_cap_spans_sessions_linked_accounts_and_restarts(rig):
    await rig.load("person_tokens = 1000")
    await rig.commit(reply(Usage(400, 75)))
    await rig.commit(reply(Usage(400, 75)), ADA_ON_HER_PHONE, "other")
    for _ in range(2):
        assert await rig.broken(session="new") == "person"
        assert not await rig.broken(BOB)
        await rig.load("person_tokens = 1000")


async def test_an_extension_is_for_one_person_and_one_day(rig):
    await rig.load("person_tokens = 1000\nday_tokens = 1000")
    await rig.commit(e.BudgetExtended("person"), BOB)
    await rig.commit(e.BudgetExtended("day"), BOB)
    await rig.commit(reply(Usage(4, 1)))
    assert rig.lines() == [
        "This person today: 5 of 1,000 tokens",
        "Everyone today: 5 of 2,000 tokens",
    ]
    assert rig.spending.describe(state(), BOB)[0].endswith("0 of 2,000 tokens")
    rig.clock.skip(DAY)
    assert all(line.endswith(": 0 of 1,000 tokens") for line in rig.lines())
    await rig.broken()
    assert not await rig.store.records(ledger.SPACE)


async def test_concurrent_sessions_lose_no_update(rig):
    await rig.load("day_tokens = 1000")
    await asyncio.gather(*(rig.commit(reply(Usage(9, 1)), session=str(n)) for n in range(50)))
    for _ in range(2):
        assert rig.lines() == ["Everyone today: 500 of 1,000 tokens"]
        await rig.load("day_tokens = 1000")


async def test_sessions_cannot_all_take_the_last_of_an_allowance(rig):
    await rig.load("day_tokens = 250")
    scopes = await asyncio.gather(*(rig.broken(session=name) for name in "abc"))
    assert scopes == [None, None, "day"]
    await rig.commit(e.TurnEnded("failed"), session="a")
    assert not await rig.broken(session="c")


async def test_a_call_that_is_stopped_still_costs_its_request(rig):
    await rig.load("person_tokens = 1000")
    await rig.broken()
    await rig.commit(e.TurnEnded("stopped"), BOB)
    await rig.load("person_tokens = 1000")
    assert rig.lines() == ["This person today: 100 of 1,000 tokens"]


async def test_a_commit_that_fails_is_not_counted(rig):
    await rig.load("day_tokens = 1000")
    rig.spending.changes([rig.event(reply(Usage(900, 90)))])
    assert not await rig.broken()


async def test_a_commit_that_spans_a_reload_is_found_and_counted_once(rig):
    await rig.load("day_tokens = 1000")
    late = [*rig.spending.changes([rig.event(reply(Usage(500, 50)))])]
    await rig.load("day_tokens = 1000")
    await rig.store.commit(late)
    await rig.commit(reply(Usage(400, 40)))
    rig.clock.skip(ledger.REREAD_SECONDS + 1)
    assert await rig.broken() == "day"
    assert rig.lines() == ["Everyone today: 990 of 1,000 tokens"]


async def test_a_reply_with_no_usage_is_estimated(rig):
    await rig.load("turn_tokens = 1000\nsession_tokens = 1000\nday_tokens = 1000")
    await rig.broken()
    await rig.commit(silent := reply(Usage()))
    lines = rig.lines(spent=Usage(), messages=(PROMPT, silent.message))
    assert [line.partition(": ")[2] for line in lines] == ["150 of 1,000 tokens"] * 3


async def test_the_config_prices_input_output_and_cached_tokens(rig):
    await rig.load("turn_cost = 13\n[budgets.prices.sim]\ninput = 2\noutput = 10\ncached = 1")
    assert rig.lines(spent=Usage(2 * 10**6, 10**6, 10**6)) == ["This turn: $13.00 of $13.00"]
    assert await rig.broken(spent=Usage(2 * 10**6, 10**6, 10**6)) == "turn"


async def test_a_price_may_be_set_to_zero_and_beats_the_librarys(rig):
    await rig.load('turn_cost = 1\n[budgets.prices."openai/gpt-4o"]\ninput = 0\noutput = 0')
    assert not await rig.broken(spent=Usage(10**9, 10**9), model="openai/gpt-4o")


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("openai/gpt-4o", ""),
        ("anthropic/claude-sonnet-4-5", ""),
        ("openai/deepseek-chat", '[providers.openai]\nbase_url = "https://api.deepseek.com/v1"'),
    ],
)
async def test_the_library_prices_models_that_it_knows(rig, model, provider):
    await rig.load(f"turn_cost = 1\n{provider}")
    assert not await rig.broken(spent=Usage(10, 10), model=model)
    assert await rig.broken(spent=Usage(10**8, 10**8), model=model) == "turn"


@pytest.mark.parametrize("model", [MODEL, "openai/whisper-1", "mine/gpt-4o"])
async def test_an_unknown_price_is_never_zero_and_blocks_only_under_a_cost_cap(rig, model):
    await rig.load("day_tokens = 1000")
    assert not await rig.broken(model=model)
    await rig.load("session_cost = 5")
    with pytest.raises(ProviderError, match=f'budgets.prices."{model}"') as raised:
        await rig.broken(model=model)
    assert raised.value.kind == "setup"
    assert "not known" in rig.lines(spent=Usage(1, 1), model=model)[0]


@pytest.mark.parametrize(
    ("budgets", "complaint"),
    [
        ("turn_token = 5", 'Did you mean "turn_tokens"'),
        ("day_tokens = 0", "budgets.day_tokens"),
        ("day_cost = nan", "budgets.day_cost"),
        ("prices = 3", "must be a table"),
        ("[budgets.prices.sim]\ninput = 1", "set both input and output"),
        ("[budgets.prices.sim]\ninput = -1\noutput = 1", '"sim".input'),
    ],
)
async def test_a_bad_config_names_its_key(rig, budgets, complaint):
    with pytest.raises(SetupError, match=complaint):
        await rig.load(budgets)
