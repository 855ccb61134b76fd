"""`turngate forget`: deletes a conversation's history, or a person's, for good."""

import asyncio
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from config import files, private
from config.secrets import Secrets
from gateway.admin import config_trial
from gateway.admin.access import HOST
from gateway.admin.confirming import agrees
from gateway.app import opened
from gateway.operations import histories
from gateway.operations.histories import History, Surveyed
from gateway.schedules import book
from gateway.setup import Launch
from gateway.spending import ledger
from gateway.text.literals import reveal
from permissions import pairing
from session import erasure, index
from session.codec import decode
from session.stores import sqlite_file
from turngate.blocks import SetupError
from turngate.principals import Principal
from turngate.stores import Store, StoreError, Write


@dataclass(slots=True)
class Plan:
    doomed: list[Surveyed] = field(default_factory=list)
    records: list[Write] = field(default_factory=list)  # a person's own
    schedules: list[book.Entry] = field(default_factory=list)
    shared: list[History] = field(default_factory=list)  # that stay, though the person spoke there


def run(options: Namespace) -> None:
    config = config_trial.load(options.config, Secrets())
    if not config.state.is_dir():
        raise SetupError(f"There is no state in {config.home}. Is TURNGATE_HOME right?")
    with private.explained(config.state), ExitStack() as stack:
        try:  # a gateway has bindings and sessions in memory
            stack.enter_context(sqlite_file.claimed(config.state))
        except SetupError:
            raise SetupError("turngate is running. Stop it, forget, and start it again.") from None
        try:
            plan = asyncio.run(_plan(config, options))
            print(reveal("\n".join(_describe(plan))))
            if plan.doomed or plan.records or plan.schedules:
                if not (options.yes or agrees("Delete for good?", "delete")):
                    raise SetupError("Nothing was deleted.")
                asyncio.run(_carry_out(config, plan, options.person or options.session))
        except StoreError as error:
            raise SetupError(f"The deletion is not complete. {error}.") from None


async def _plan(config: files.Config, options: Namespace) -> Plan:
    async with opened(config, Launch(print), serving=False) as core:
        if options.person is not None:
            return await _of_person(core.store, options.person.strip())
        return await _of_session(core.store, options.session.strip())


async def _of_session(store: Store, session_id: str) -> Plan:
    if not (found := [one for one in await histories.find(store) if session_id in one.sessions]):
        raise SetupError(f"There is no session {session_id}. /status shows a conversation's.")
    plan = Plan(await histories.survey(store, found))
    plan.schedules = await _schedules(store, plan.doomed)
    return plan


async def _of_person(store: Store, account: str) -> Plan:
    plan = Plan(records=await _records_of(store, account))
    for history, contents in await histories.survey(store, await histories.find(store)):
        direct = all(binding.address.direct for binding in history.bindings.values())
        if direct and contents.speakers == {account}:
            plan.doomed.append((history, contents))
        elif account in contents.speakers:
            plan.shared.append(history)
    plan.schedules = await _schedules(store, plan.doomed, account)
    if plan == Plan():
        raise SetupError(f"Nothing is stored of {account}. Write it as /whoami shows it.")
    return plan


async def _records_of(store: Store, account: str) -> list[Write]:
    whose: dict[str, Callable[[bytes], Principal]] = {
        pairing.ADMITTED: lambda data: pairing.Entry.decode(data).person,
        pairing.REQUESTS: lambda data: pairing.Entry.decode(data).person,
        index.GRANTS: lambda data: decode(index.Given, data).giver,
        ledger.SPACE: lambda data: decode(ledger.Charge, data).asker,
    }
    return [
        Write(space, key, None)
        for space, person in whose.items()
        for key, data in (await store.records(space)).items()
        if person(data).account == account
    ]


async def _schedules(store: Store, doomed: list[Surveyed], account: str = "") -> list[book.Entry]:
    """Those that answer in the conversations, or that the account made. The config's stay."""
    places = {account}
    for history, contents in doomed:
        for key, binding in history.bindings.items():
            places |= {key, *(contents.speakers if binding.address.direct else ())}
    return [
        entry
        for entry in await book.entries(store)
        if not (one := entry.schedule).configured
        and (one.to in places or (one.maker and one.maker.account == account))
    ]


def _describe(plan: Plan) -> list[str]:
    lines = [
        f"To delete: all of {_name(one)} (sessions: {len(one.sessions)})" for one, _ in plan.doomed
    ]
    lines += [f"To delete: the schedule {one.schedule.name}" for one in plan.schedules]
    if plan.records:
        lines.append("To delete: their pairing, the grants that they gave, and today's spending")
    return lines + [
        f"Shared, so it stays: {_name(one)}. To delete it: turngate forget --session"
        f" {min(one.sessions)}"
        for one in plan.shared
    ]


def _name(history: History) -> str:
    return ", ".join(history.bindings) or "a history with no conversation"


async def _carry_out(config: files.Config, plan: Plan, subject: str) -> None:
    async with opened(config, Launch(print), serving=False) as core:
        cancelled = [one.replaced(None) for one in plan.schedules]
        await erasure.commit_all(core.store, [*plan.records, *cancelled])
        await histories.erase(core, plan.doomed)
        await core.setup.audit.note("Forgotten", HOST, subject)
    print("Deleted. Backups, the audit trail, the workspace and the chat platform keep their own.")
