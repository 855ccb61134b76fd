"""`turngate pair` and `turngate permissions`."""

import asyncio
import json
from argparse import Namespace
from collections.abc import Awaitable, Callable, Coroutine

from config.files import Config
from config.secrets import Secrets
from config.tables import suggest
from gateway import people
from gateway.admin import config_trial
from gateway.app import opened, opened_store
from gateway.approvals import gate
from gateway.approvals.newcomers import NO_SUCH_CODE
from gateway.assembly import Assembly
from gateway.audit import Audit
from gateway.commands.access import short_id, summary
from gateway.core import Core
from gateway.setup import Launch, PersonSettings
from gateway.text.literals import reveal
from permissions import pairing
from permissions.rules import Request
from session import index
from turngate.blocks import SetupError
from turngate.clock import Clock
from turngate.principals import Principal, Role
from turngate.stores import Store, Write
from turngate.tools import ToolError

HOST = Principal("host", "cli", "the command line")

OnRecords = Callable[[Store, Audit, Config, Namespace], Awaitable[list[str]]]


def pair(options: Namespace) -> None:
    _print(_on_records(options, _pair))


def permissions(options: Namespace) -> None:
    acts: dict[str, OnRecords] = {"grants": _grants, "revoke": _revoke}
    act = acts.get(options.action)
    _print(_on_records(options, act) if act else _explain(options))


def _print(lines: Coroutine[None, None, list[str]]) -> None:
    print(reveal("\n".join(asyncio.run(lines))))


async def _on_records(options: Namespace, act: OnRecords) -> list[str]:
    """These need no channel or provider, so they work in a shell that lacks the tokens."""
    config, launch = config_trial.load(options.config, Secrets()), Launch(print)
    async with opened_store(config, launch, serving=False) as store:
        audit = Audit(config, Assembly(config, launch.registry).make, store, launch.clock)
        return await act(store, audit, config, options)


async def _pair(store: Store, audit: Audit, config: Config, options: Namespace) -> list[str]:
    now = Clock().now()
    if account := options.revoke:
        people_of = (
            config.reader.read(PersonSettings, f"people.{n}", t) for n, t in config.people.items()
        )
        linked = next((one.accounts for one in people_of if account in one.accounts), (account,))
        if not any([await pairing.revoke(store, one) for one in linked]):
            raise SetupError(
                f"{account} was not admitted by pairing. `turngate pair` lists who was."
            )
        await audit.note("Revoked", HOST, account)
        return [f"{account} is no longer admitted by pairing."]
    if options.code:
        role = Role[options.role.upper()]
        if not (person := await pairing.redeem(store, options.code, role, now)):
            raise SetupError(NO_SUCH_CODE)
        await audit.note("Paired", HOST, f"{person.account} as {options.role}")
        return [f"{person.name} ({person.account}) is admitted as {options.role}."]
    waiting = [(f"code {code}", one) for code, one in (await pairing.requests(store, now)).items()]
    decided = [
        (e.role.name.lower() if e.role else "refused", e) for e in await pairing.everyone(store)
    ]
    rows = [f"{what:14}{one.person.account}  {one.person.name}" for what, one in waiting + decided]
    return rows or ["Nobody is waiting, and nobody was admitted by pairing."]


async def _explain(options: Namespace) -> list[str]:
    async with opened(
        config_trial.load(options.config, Secrets()), Launch(print), serving=False
    ) as core:
        return await _verdict(core, options)


async def _verdict(core: Core, options: Namespace) -> list[str]:
    setup, account = core.setup, options.person
    if not (agent := setup.agents.get(options.agent)):
        raise SetupError(
            f'There is no agent "{options.agent}". {suggest(options.agent, setup.agents)}'
        )
    role = Role.MEMBER
    if account:
        if not (accounts := setup.roles.accounts(account)):
            raise SetupError(f'"{account}" is nobody. Write an account, or a name under [people].')
        if not (role := await people.role(core, Principal.of(account := accounts[0]))):
            return [f"deny: {account} is not admitted by the config's ids or by pairing."]
    workspace, arguments = gate.workspace_of(core, agent), options.arguments
    try:
        tool = gate.tool_of(core, agent, options.tool)
        if not arguments.lstrip().startswith("{"):  # the value of the tool's first argument
            arguments = json.dumps({next(iter(tool.spec.parameters["properties"])): arguments})
        intent = tool.inspect(arguments, workspace)
    except ToolError as error:
        return [f"deny: {error}"]
    steps = options.place.split("/")
    if options.place and steps[0] not in setup.channels:
        raise SetupError(f'There is no channel "{steps[0]}". {suggest(steps[0], setup.channels)}')
    places = frozenset("/".join(steps[:n]) for n in range(1, len(steps) + 1))
    who = setup.roles.names(account, role)
    request = Request(options.tool, arguments, intent, workspace, who, places, role == Role.GUEST)
    grants = [one.grant for one in (await gate.grants_for(core)).values()]
    finding = setup.rulebook(agent).decide(request, grants)
    needs = [f"needs {finding.count} of: {', '.join(finding.approvers) or 'members'}"]
    offers = [f"a grant would cover: {grant.description}" for grant in finding.grants]
    return [f"{finding.verdict}: {finding.reason}", *needs * (finding.verdict == "ask"), *offers]


async def _grants(store: Store, *_: object) -> list[str]:
    return [
        f"{short_id(key)}  {summary(key, one)} in {one.grant.workspace}"
        for key, one in (await index.grants(store)).items()
    ] or ["There are no grants."]


async def _revoke(store: Store, audit: Audit, _: Config, options: Namespace) -> list[str]:
    given = await index.grants(store)
    if not (keys := [key for key in given if short_id(key) == options.id.lower()]):
        raise SetupError(
            f"No grant has the id {options.id}. `turngate permissions grants` lists them."
        )
    await store.commit([Write(index.GRANTS, key, None) for key in keys])
    await audit.note("GrantRevoked", HOST, given[keys[0]].grant.description)
    return [f"Revoked: {given[keys[0]].grant.description}"]
