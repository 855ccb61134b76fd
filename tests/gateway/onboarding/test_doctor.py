import asyncio

import pytest

from tests.support.gateway import write_toml
from turngate.testing.model import Reply


@pytest.fixture
def doctor(turngate, installation, path):
    async def doctor(mode=0o600, **channels):
        for name, table in channels.items():
            installation.tables[f"channels.{name}"] = table
        write_toml(path, installation.tables).chmod(mode)
        return await turngate("doctor")

    return doctor


async def test_a_sound_setup_passes_and_no_secret_is_shown(
    doctor, installation, model, slack, discord, telegram
):
    installation.use_model(model)
    simulators = {"slack": slack, "discord": discord, "telegram": telegram}
    tables = {name: one.settings() | {"owners": ["1"]} for name, one in simulators.items()}
    ok, text = await doctor(**tables)
    assert ok and "warn" not in text, text
    assert not any(one.violations for one in simulators.values())
    assert not (installation.folder / "home").exists()


@pytest.mark.parametrize(("scope", "passes"), [("im:history", False), ("files:read", True)])
async def test_a_missing_slack_scope_is_named(doctor, slack, scope, passes):
    slack.granted.remove(scope)
    ok, text = await doctor(slack=slack.settings())
    assert ok == passes and f"add {scope} to" in text


async def test_every_refused_token_is_reported_and_none_is_shown(doctor, slack, discord, telegram):
    ok, text = await doctor(
        slack=slack.settings() | {"app_token": "xapp-hush"},
        discord=discord.settings() | {"token": "hush"},
        telegram=telegram.settings() | {"token": "1:hush"},
    )
    assert not ok and text.count("does not accept") == 3 and "hush" not in text


async def test_what_makes_discord_deaf_is_found(doctor, discord):
    discord.content_intent, discord.servers, discord.endpoint = False, 0, "https://old.example"
    _, text = await doctor(discord=discord.settings())
    assert all(part in text for part in ("Intent is off", "oauth2/authorize", "Endpoint URL"))


async def test_privacy_mode_and_a_foreign_webhook_are_found(doctor, telegram):
    telegram.private, telegram.foreign_webhook = True, "https://old.example/hush"
    ok, text = await doctor(telegram=telegram.settings())
    assert not ok and "/setprivacy" in text and "old.example" in text and "hush" not in text


async def test_a_rival_poller_is_found_by_a_poll_that_confirms_nothing(doctor, telegram):
    telegram.has_rival = True
    ok, text = await doctor(telegram=telegram.settings())
    assert not ok and "Another program" in text
    assert [poll.keys() for poll in telegram.polls] == [{"limit", "timeout"}]


async def test_our_own_gateway_is_neither_disturbed_nor_taken_for_a_rival(
    doctor, installation, telegram
):
    installation.tables["channels.telegram"] = telegram.settings()
    await installation.start()
    await telegram.until(lambda: telegram.connected)
    ok, text = await doctor()
    assert ok and "A gateway is running" in text and "Nobody is admitted" in text
    assert len(telegram.polls) == 1


async def test_an_unknown_model_fails(doctor, installation, model):
    installation.use_model(model, "anthropic")
    model.script(Reply(status=404))
    ok, text = await doctor()
    assert not ok and "Check `model`" in text


async def test_a_check_that_hangs_is_given_up(doctor, installation, model, monkeypatch):
    monkeypatch.setattr("gateway.admin.doctor.CHECK_SECONDS", 0.05)
    installation.use_model(model)
    model.script(Reply("OK", gate=asyncio.Event()))
    ok, text = await doctor()
    assert not ok and "No answer in" in text


async def test_a_config_that_others_can_change_fails(doctor, path):
    ok, text = await doctor(mode=0o666)
    assert not ok and f"chmod 600 {path}" in text


async def test_a_missing_sandbox_fails(doctor, installation):
    installation.tables["isolation"] = {"kind": "bubblewrap"}
    installation.tables["isolation.bubblewrap"] = {"program": "absent"}
    ok, text = await doctor()
    assert not ok and "apt install bubblewrap" in text


async def test_a_webhook_with_no_public_url_fails(doctor, installation, telegram, slack):
    slack_table = slack.settings() | slack.webhook_settings()
    del slack_table["app_token"]
    telegram_table = telegram.settings() | telegram.webhook_settings()
    ok, text = await doctor(slack=slack_table, telegram=telegram_table)
    assert not ok and "no public URL for the webhooks of slack and telegram" in text
    installation.tables["tunnel"] = {"provider": "manual", "url": "https://a.example", "port": 8080}
    ok, text = await doctor()
    assert ok, text


async def test_a_tunnel_that_lacks_its_program_fails(doctor, installation, monkeypatch):
    monkeypatch.setenv("PATH", str(installation.folder))
    installation.tables["tunnel"] = {"provider": "cloudflared"}
    ok, text = await doctor()
    assert not ok and "FAIL  tunnel" in text, text


async def test_a_damaged_store_fails(doctor, installation, telegram):
    installation.tables["channels.telegram"] = telegram.settings()
    await installation.start(connect=False)
    await installation.stop()
    with (installation.folder / "home/state/turngate.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)
    ok, text = await doctor()
    assert not ok and "restore" in text.lower(), text
