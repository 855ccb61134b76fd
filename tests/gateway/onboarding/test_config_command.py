import json
import tomllib

import pytest

from config.layers import TOP_KEYS
from tests.support.gateway import write_toml
from turngate.blocks import SetupError

MISTAKES = [
    {"agent": {"max_steps": 0}},
    {"agent": {"tools": ["shel"]}},
    {"agent": {"workspace": "home/state/inside"}},
    {"agent": {"workspace": "config.toml/below"}},
    {"channels.discord": {}},
    {"providers.openai": {"api_key": "${env:UNSET}"}},
    {"rules": [{"action": "deny", "tool": "shell", "people": ["nobody"]}]},
]


@pytest.mark.parametrize("mistake", MISTAKES, ids=str)
async def test_check_start_and_reload_agree(turngate, installation, telegram, path, mistake):
    sound = {"channels.telegram": telegram.settings()}
    installation.tables = sound | mistake
    with pytest.raises(SetupError):
        await installation.start()
    assert not (await turngate("config", "check")).ok
    installation.tables = sound
    await installation.start(connect=False)
    assert (await turngate("config", "check")).ok
    installation.tables = sound | mistake
    with pytest.raises(SetupError):
        await installation.reload()


async def test_check_creates_nothing(turngate, path):
    write_toml(path, {"agent": {"workspace": "new"}, "audit": {"enabled": True}})
    assert (await turngate("config", "check")).ok
    assert [*path.parent.iterdir()] == [path]


async def test_show_keeps_references_and_masks_secrets_even_if_a_start_would_fail(turngate, path):
    tables = {
        "agent": {"max_output_tokens": 5},
        "providers.openai": {"api_key": "${env:UNSET}", "base_url": "http://a:hush@b/v1?k=hush"},
        "channels.slack": {"bot_token": "hush", "signing_secret": "hush"},
        "lend.GH": {"value": "hush"},
        "rules": [{"action": "deny", "tool": "shell"}],
    }
    write_toml(path, tables)
    _, text = await turngate("config", "show")
    shown = tomllib.loads(text.partition("A start would fail")[0])
    assert "hush" not in text
    assert shown["providers"]["openai"]["api_key"] == "${env:UNSET}"
    assert (shown["agent"], shown["rules"]) == (tables["agent"], tables["rules"])


async def test_the_schema_describes_every_table(turngate):
    text = (await turngate("config", "schema")).text
    tables = json.loads(text)["properties"]
    assert tables.keys() == {*TOP_KEYS, "locked"} and "$ref" not in text
    assert {"bot_token", "owners"} <= tables["channels"]["properties"]["slack"]["properties"].keys()
