import io
import json
import os
import re
import tomllib
from urllib.parse import parse_qs, urlsplit

import pytest

from config.places import Places
from config.vault import Vault
from turngate.testing.model import Reply


@pytest.fixture
def answer(monkeypatch):
    """Seats a person at the terminal, who types these lines."""

    def answer(*lines):
        keyboard = io.StringIO("".join(f"{line}\n" for line in lines))
        keyboard.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", keyboard)
        monkeypatch.setattr("gateway.admin.init_console.getpass", input)

    return answer


def towards(name, simulator):
    return "--channel", name, "--set", f"channels.{name}.api_url={simulator.settings()['api_url']}"


def vault():
    return Vault(Places.find(os.environ), os.environ)


def is_on_disk(folder, secret):
    return any(secret.encode() in one.read_bytes() for one in folder.rglob("*") if one.is_file())


async def test_the_wizard_asks_again_for_refused_secrets_and_keeps_good_ones_in_the_vault(
    turngate, answer, telegram, model, path
):
    token, url = telegram.settings()["token"], model.settings("openai")["base_url"]
    tokens, keys = ("what?", "1:wrong", f" {token} "), ("sk-wrong", model.api_key)
    answer(*tokens, "opnai", "open", "sim", url, *keys, "")
    ok, text = await turngate("init", *towards("telegram", telegram), "--no-sandbox")
    assert ok, text
    assert all(part in text for part in ("does not accept", "refused the API key", "sim answers"))
    assert "https://t.me/" in text
    assert vault().get("TELEGRAM_TOKEN") == token
    assert path.stat().st_mode & 0o777 == 0o600
    for secret in token, model.api_key:
        assert secret not in text
        assert not is_on_disk(path.parent, secret)
    assert (await turngate("doctor")).ok
    model.violations.remove("/v1/chat/completions: Incorrect API key provided")


async def test_a_model_that_is_not_there_can_be_named_again(turngate, answer, model, path):
    model.script(Reply(status=404))
    url = model.settings("openai")["base_url"]
    answer("web", "openai", "typo", url, model.api_key, "sim", "", model.api_key, "")
    assert (await turngate("init", "--no-sandbox")).ok
    assert tomllib.loads(path.read_text())["agent"] == {"provider": "openai", "model": "sim"}


async def test_slack_gets_a_manifest_link_and_variables_stay_references(
    turngate, slack, path, monkeypatch
):
    for name in "bot_token", "app_token":
        monkeypatch.setenv(f"SLACK_{name.upper()}", slack.settings()[name] + "\n")
    ok, text = await turngate("init", *towards("slack", slack))
    assert ok, text
    query = parse_qs(urlsplit(re.search(r"https://api.slack.com\S+", text)[0]).query)
    assert slack.scopes <= {*json.loads(query["manifest_json"][0])["oauth_config"]["scopes"]["bot"]}
    assert (await turngate("init", "--channel", "slack", "--owner", "slack:U1")).ok
    assert '"${env:SLACK_BOT_TOKEN}"' in path.read_text()
    assert not is_on_disk(path.parent, slack.settings()["bot_token"])


async def test_discord_gets_an_invite_link_and_word_of_a_missing_intent(
    turngate, discord, monkeypatch
):
    discord.content_intent = False
    monkeypatch.setenv("DISCORD_BOT_TOKEN", discord.settings()["token"])
    _, text = await turngate("init", *towards("discord", discord))
    assert "scope=bot+applications.commands&permissions=309237746688" in text
    assert "Intent is off" in text


@pytest.mark.parametrize(("token", "cause"), [("", "TELEGRAM_BOT_TOKEN"), ("1:no", "not accept")])
async def test_a_script_without_a_good_token_writes_nothing(
    turngate, telegram, path, monkeypatch, token, cause
):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", token)
    ok, text = await turngate("init", *towards("telegram", telegram))
    assert not ok and cause in text
    assert not [*path.parent.iterdir()]


async def test_a_token_is_kept_unchecked_when_the_platform_cannot_be_reached(
    turngate, telegram, monkeypatch
):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", telegram.settings()["token"])
    await telegram.stop()
    ok, text = await turngate("init", *towards("telegram", telegram))
    assert ok and "not checked" in text


@pytest.mark.parametrize("setting", ["channels.slack.bot_token=hush", 'lend={A="hush"}', "hush"])
async def test_a_secret_on_the_command_line_is_refused_and_not_repeated(turngate, path, setting):
    ok, text = await turngate("init", "--set", setting)
    assert not ok and "hush" not in text and not path.exists()


async def test_a_result_that_would_not_start_changes_neither_file_nor_vault(
    turngate, answer, telegram, path
):
    path.write_text("# mine\n")
    answer(telegram.settings()["token"])
    ok, text = await turngate("init", *towards("telegram", telegram), "--set", "agent.max_steps=0")
    assert not ok and f"{path}: agent.max_steps" in text
    assert path.read_text() == "# mine\n"
    assert vault().names() == []


async def test_a_second_run_changes_only_what_is_chosen(turngate, answer, path, tmp_path):
    before = '# café\n[agent]\nworkspace = "old"  # mine\nmodel = "m"\n'
    path.write_text(before)
    answer("work", tmp_path / "new", "")
    assert (await turngate("init")).ok
    assert path.read_text() == before.replace("old", str(tmp_path / "new"))


async def test_input_that_ends_early_writes_nothing(turngate, answer, path):
    answer("web", "openai")
    assert not (await turngate("init")).ok
    assert not path.exists()


async def test_another_provider_does_not_inherit_the_model(turngate, path):
    path.write_text('[agent]\nprovider = "openai"\nmodel = "gpt"\n')
    assert (await turngate("init", "--provider", "none")).ok
    assert path.read_text() == '[agent]\nprovider = "none"\n'


async def test_a_sandbox_that_cannot_work_is_refused(turngate):
    ok, text = await turngate("init", "--sandbox", "--set", "isolation.bubblewrap.program=absent")
    assert not ok and "apt install bubblewrap" in text
