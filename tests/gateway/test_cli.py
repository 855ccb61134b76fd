"""The installed program, as a newcomer meets it."""

import asyncio
import os
import re
import shutil
import subprocess
from pathlib import Path
from subprocess import PIPE

import aiohttp
import pytest

from tests.support.gateway import PATIENCE
from tests.support.programs import require
from turngate.testing.model import Reply
from turngate.testing.telegram import TelegramSimulator

ROOT = Path(__file__).parents[2]


async def printed(process, pattern):
    async with asyncio.timeout(PATIENCE):
        async for line in process.stdout:
            if found := re.search(pattern, line.decode()):
                return found
    raise AssertionError(f"it ended without printing {pattern}")


async def failure(installation, *arguments):
    process = await installation.spawn(*arguments, stdout=PIPE, stderr=PIPE)
    _, errors = await process.communicate()
    assert process.returncode != 0
    assert b"Traceback" not in errors
    return errors.decode()


async def test_it_serves_a_page_with_no_config_from_a_folder_full_of_our_names(installation):
    (installation.folder / "config.py").write_text("raise SystemExit('shadowed')")
    (installation.folder / "session").mkdir()
    link = await printed(await installation.spawn(stdout=PIPE), r"http://127\.0\.0\.1:\d+/")
    async with aiohttp.ClientSession() as http, http.get(link[0]) as response:
        assert "<title>turngate" in await response.text()


async def test_a_second_gateway_on_the_same_home_is_refused(installation):
    installation.tables["channels.web"] = {"port": 0}
    await installation.start()
    assert "already running" in await failure(installation)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--channel", "telegram"], "set the variable TELEGRAM_BOT_TOKEN"),
        (["--channel", "slack"], "set the variable SLACK_BOT_TOKEN"),
        (["--channel", "discord"], "set the variable DISCORD_BOT_TOKEN"),
        (["--config", "nowhere.toml"], "nowhere.toml: No such file"),
        (["--owner", "1001"], "as in telegram:1001"),
        (["--owner", "slack:U1"], "not among the chat channels"),
    ],
)
async def test_a_mistake_names_its_fix(installation, arguments, words):
    assert words in await failure(installation, *arguments)


async def test_only_configured_blocks_are_imported_and_a_bad_token_is_not_shown(installation):
    async with TelegramSimulator() as chat:
        token = installation.environ["TELEGRAM_BOT_TOKEN"] = "1:a-token-that-is-wrong"
        installation.environ["PYTHONVERBOSE"] = "1"
        installation.tables["channels.telegram"] = {"api_url": chat.url}
        errors = await failure(installation)
    imported = set(re.findall(r"^import '([\w.]+)'", errors, re.MULTILINE))
    assert "telegram" in imported
    assert not imported & {"discord", "slack_bolt", "channels.web", "agent.providers.openai"}
    assert "@BotFather" in errors
    assert token not in errors


def run(*command, **options):
    subprocess.run(command, check=True, **options)


def as_wheel(uv, folder):
    run(uv, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def as_git_url(uv, folder):
    git = [require("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Copy"]):
        run(*git, *arguments, cwd=folder, stdout=subprocess.DEVNULL)
    return f"git+file://{folder}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
async def test_installed_elsewhere_it_does_the_whole_job(
    installation, model, tmp_path, package, monkeypatch
):
    monkeypatch.undo()  # uv's own cache is in the real home
    uv, venv = require(os.environ.get("UV", "uv")), tmp_path / "venv"
    source = package(uv, tmp_path / "source")
    run(uv, "venv", "--quiet", venv, cwd=tmp_path)
    run(uv, "pip", "install", "--quiet", "--python", venv, source, cwd=tmp_path)
    async with TelegramSimulator() as chat:
        installation.use_model(model)
        installation.tables["channels.web"] = {"port": 0}
        installation.tables["channels.telegram"] = {
            **chat.settings(),
            "allow": chat.user_id("owner"),
        }
        model.script(Reply(calls=[("shell", {"command": "echo made"})]))
        await installation.spawn(executable=venv / "bin/turngate")
        await chat.say(chat.direct(), "do it")
        [card] = await chat.until(chat.posts)
        await installation.stop()
        await chat.press(card, "Allow")
        await installation.spawn(executable=venv / "bin/turngate")
        assert await chat.until(lambda: any("echo: made" in post.text for post in chat.posts()))
