"""`turngate doctor`: asks every part of a setup what is wrong with it, all at the same time."""

import asyncio
from argparse import Namespace
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from config.secrets import Secrets
from gateway.admin import config_trial, doctor_host
from gateway.registry import FLOORS, Registry
from gateway.setup import Setup
from gateway.text.literals import reveal
from turngate.blocks import SetupError
from turngate.onboarding import Diagnoses, Finding, Situation
from turngate.stores import Store

CHECK_SECONDS = 30
MARKS = {"ok": "ok", "warning": "warn", "failure": "FAIL"}

Check = tuple[str, AsyncIterator[Finding]]  # with the name of what it looks at


def run(options: Namespace) -> None:
    with config_trial.masking() as secrets:
        levels = asyncio.run(_examine(options.config, secrets))
    if failures := levels.count("failure"):
        raise SetupError(f"{failures} check{'s' * (failures > 1)} failed.")
    print("\nNo check failed.")


async def _examine(path: Path | None, secrets: Secrets) -> list[str]:
    config, levels = config_trial.load(path, secrets), list[str]()
    async with config_trial.tried(config) as (setup, store), asyncio.TaskGroup() as group:
        running = [(name, group.create_task(_collect(one))) for name, one in _checks(setup, store)]
        width = max(len(name) for name, _ in running)
        for name, task in running:
            for finding in await task:
                print(reveal(secrets.mask(_lines(name.ljust(width), finding))), flush=True)
                levels.append(finding.level)
    return levels


def _checks(setup: Setup, store: Store) -> Iterator[Check]:
    config, serving = setup.config, doctor_host.is_serving(setup.config)
    yield "files", doctor_host.files(config)
    yield "store", doctor_host.store(config, serving)
    yield "isolator", doctor_host.isolator(setup)
    if config.tunnel or doctor_host.pushed_to(setup):
        yield "tunnel", doctor_host.tunnel(setup)
    for provider, model in dict.fromkeys((a.provider, a.model) for a in setup.agents.values()):
        settings = setup.assembly.settings[f"providers.{provider}"]
        if provider == FLOORS["provider"]:
            yield "model", _no_model()
        yield from _of_block("model", "provider", provider, settings, Situation(serving, model))
    for name in setup.channels:
        settings, chat = setup.assembly.settings[f"channels.{name}"], setup.chats.get(name)
        block = (chat and chat.platform) or name
        yield from _of_block(name, "channel", block, settings, Situation(serving))
        if chat:
            yield name, doctor_host.admissions(setup, store, name)


def _of_block(
    label: str, kind: str, name: str, settings: object, situation: Situation
) -> Iterator[Check]:
    if isinstance(offer := config_trial.onboarding(Registry().block(kind, name)), Diagnoses):
        yield label, offer.diagnose(settings, situation)


async def _no_model() -> AsyncIterator[Finding]:
    yield Finding("warning", "No model is connected.", "Run `turngate init --provider NAME`.")


async def _collect(check: AsyncIterator[Finding]) -> list[Finding]:
    """What was found before a check broke off is kept."""
    found = []
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            async for finding in check:
                found.append(finding)
    except SetupError as error:
        found.append(Finding("failure", str(error)))
    except TimeoutError:
        late = f"No answer in {CHECK_SECONDS} seconds."
        found.append(Finding("failure", late, "Check the network, and any proxy."))
    except Exception as error:  # noqa: BLE001  (one odd reply must not hide the other findings)
        fix = "Check that any `api_url` or `base_url` leads to the real service."
        found.append(Finding("failure", f"The check broke off: {error!r}.", fix))
    return found


def _lines(name: str, finding: Finding) -> str:
    head = f"{MARKS[finding.level]:4}  {name}  "
    fix = f"\n{' ' * len(head)}Fix: {finding.fix}" if finding.fix else ""
    return head + finding.text + fix
