from dataclasses import replace
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gateway.operations import readiness
from tests.support.health import get, readiness_becomes
from turngate.blocks import SetupError
from turngate.testing.model import Reply


async def test_a_deaf_channel_is_named_while_the_process_stays_healthy(bot, chat, installation):
    assert installation.core.services["operations"].url.startswith("http://127.0.0.1:")
    await readiness_becomes(installation, 200)
    await chat.stop()
    assert await readiness_becomes(installation, 503) == "slack: not connected\n"
    assert await get(installation, "/healthz") == (200, "ok\n")
    assert 'turngate_channel_up{channel="slack"} 0.0' in (await get(installation, "/metrics"))[1]


@pytest.mark.parametrize(
    ("url", "problem", "said"),
    [("https://a.test", "", ""), (None, "it ended", "it ended")],
)
def test_a_tunnel_that_is_down_says_why(url, problem, said):
    services = {"public": SimpleNamespace(tunnel=SimpleNamespace(url=url, problem=problem))}
    core = SimpleNamespace(services=services, setup=SimpleNamespace(services=services))
    assert readiness.tunnel_problem(core) == said


async def test_metrics_count_the_work_and_hold_no_names_or_text(bot, chat, installation):
    room = chat.direct()
    await chat.press(await bot.propose(room), "Allow")
    await bot.sees(room, "echo:")
    await installation.reload()
    await bot.ask(room, "canary", Reply(calls=[("canary", {})]), "done")
    _, text = await get(installation, "/metrics")
    samples = {
        (sample.name.removeprefix("turngate_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["turns_total", "answered"] == samples["turn_seconds_count",] == 2
    assert samples["tool_calls_total", "output", "shell"] == samples["tool_seconds_count",] == 1
    assert samples["approvals_total", "allowed"] == samples["channel_up", "slack"] == 1
    assert samples["model_seconds_count",] == 4
    assert samples["tokens_total", "input"] > 0
    assert "canary" not in text
    assert chat.user_id("owner") not in text


async def test_a_port_that_is_taken_is_named(bot, installation):
    service = installation.core.services["operations"]
    setup = installation.core.setup
    config = replace(setup.config, operations={"port": int(service.url.rpartition(":")[2])})
    with pytest.raises(SetupError, match="operations: cannot listen"):
        async with type(service)(replace(setup, config=config)).running(installation.core):
            pass


@pytest.mark.parametrize("table", [{"port": 70000}, {"retention_days": 0}, {"host": ""}])
async def test_a_bad_setting_is_named(installation, table):
    installation.tables["operations"] = table
    with pytest.raises(SetupError, match=f"operations.{min(table)}"):
        await installation.start()
