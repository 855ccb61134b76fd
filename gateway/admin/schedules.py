"""`turngate schedules`. A running gateway finds the changes in the store."""

import asyncio
from argparse import Namespace

from config.secrets import Secrets
from gateway import people
from gateway.admin import config_trial
from gateway.admin.access import HOST
from gateway.app import opened
from gateway.core import Core
from gateway.schedules import book, settings
from gateway.setup import Launch
from gateway.text.literals import reveal, shorten
from turngate.blocks import SetupError


def run(options: Namespace) -> None:
    try:
        print(reveal("\n".join(asyncio.run(_act(options)))))
    except ValueError as error:
        raise SetupError(f"Not done: {error}") from None


async def _act(options: Namespace) -> list[str]:
    config = config_trial.load(options.config, Secrets())
    async with opened(config, Launch(print), serving=False) as core:
        return await {"add": _add, "list": _list, "remove": _remove}[options.action](core, options)


async def _add(core: Core, options: Namespace) -> list[str]:
    written = settings.ScheduleSettings(
        options.to, options.prompt, options.cron or "", options.at or "", options.timezone
    )
    wanted = settings.make(core.setup, options.name, written, options.person)
    if wanted.name in map(str.lower, core.setup.config.schedules):
        raise ValueError(f'the config already has a schedule "{wanted.name}".')
    if maker := wanted.maker:
        may_be_in_a_group = any(core.setup.roles.groups(maker.issuer))
        if not (may_be_in_a_group or await people.role(core, maker)):
            raise ValueError(f"{maker.account} is not admitted.")
    made = await book.add(core.store, wanted, core.clock.now())
    await core.setup.audit.note("ScheduleAdded", HOST, str(made))
    return [f"Added {made}."]


async def _list(core: Core, _: Namespace) -> list[str]:
    return [
        f"{one}, to {one.to}, as {one.maker.account if one.maker else 'nobody'}:"
        f" {shorten(core.secrets.mask(one.prompt), 80)}"
        for one in await book.listing(core.store)
    ] or ["There are no schedules."]


async def _remove(core: Core, options: Namespace) -> list[str]:
    schedule = await book.find(core.store, options.name)
    await book.remove(core.store, schedule)
    await core.setup.audit.note("ScheduleCancelled", HOST, schedule.name)
    return [f"Removed {schedule.name}."]
