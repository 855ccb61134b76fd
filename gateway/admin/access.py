"""`turngate pair` and `turngate permissions`."""

import asyncio
import json
import os
from argparse import Namespace
from collections.abc import Awaitable, Callable

from config import files
from config.secrets import Secrets
from config.tables import suggest
from gateway import people
from gateway.app import opened
from gateway.approvals import gate
from gateway.approvals.newcomers import NO_SUCH_CODE
from gateway.commands.access import short_id, summary
from gateway.core import Core
from gateway.setup import Launch
from gateway.text.literals import reveal
from permissions import pairing
from permissions.rules import Request, Rule
from session import index
from turngate.blocks import SetupError
from turngate.principals import Principal, Role
from turngate.stores import Write
from turngate.tools import ToolError

HOST = Principal("host", "cli", "the command line")


def pair(options: Namespace) -> None:
    _with_core(options, _pair)


def permissions(options: Namespace) -> None:
    _with_core(options, {"explain": _explain, "grants": _grants, "revoke": _revoke}[options.action])


def _with_core(options: Namespace, act: Callable[[Core, Namespace], Awaitable[list[str]]]) -> None:
    async def run() -> list[str]:
        config = files.load(options.config, os.environ, Secrets(), rule_kind=Rule)
        async with opened(config, Launch(print), serving=False) as core:
            return await act(core, options)

    print(reveal("\n".join(asyncio.run(run()))))


async def _pair(core: Core, options: Namespace) -> list[str]:
    store, now, audit = core.store, core.clock.now(), core.setup.audit
    if account := options.revoke:
        if not await pairing.revoke(store, account):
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


async def _explain(core: Core, options: Namespace) -> list[str]:
    setup, account = core.setup, options.person
    if not (agent := setup.agents.get(options.agent)):
        raise SetupError(
            f'There is no agent "{options.agent}". {suggest(options.agent, setup.agents)}'
        )
    role = Role.MEMBER
    if account:
        if not (accounts := setup.roles.accounts(account)):
            raise SetupError(f'"{account}" is nobody. Write an account, or a name under [people].')
        channel, _, user_id = (account := accounts[0]).partition(":")
        if not (role := await people.role(core, Principal(channel, user_id, ""))):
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
    places = frozenset("/".join(steps[:n]) for n in range(1, len(steps) + 1))
    who = setup.roles.names(account, role)
    request = Request(options.tool, arguments, intent, workspace, who, places, role == Role.GUEST)
    grants = [one.grant for one in (await gate.grants_for(core)).values()]
    finding = setup.rulebook(agent).decide(request, grants)
    needs = [f"needs {finding.count} of: {', '.join(finding.approvers) or 'members'}"]
    offers = [f"a grant would cover: {grant.description}" for grant in finding.grants]
    return [f"{finding.verdict}: {finding.reason}", *needs * (finding.verdict == "ask"), *offers]


async def _grants(core: Core, _: Namespace) -> list[str]:
    return [
        f"{short_id(key)}  {summary(key, one)} in {one.grant.workspace}"
        for key, one in (await index.grants(core.store)).items()
    ] or ["There are no grants."]


async def _revoke(core: Core, options: Namespace) -> list[str]:
    given = await index.grants(core.store)
    if not (keys := [key for key in given if short_id(key) == options.id.lower()]):
        raise SetupError(
            f"No grant has the id {options.id}. `turngate permissions grants` lists them."
        )
    await core.store.commit([Write(index.GRANTS, key, None) for key in keys])
    await core.setup.audit.note("GrantRevoked", HOST, given[keys[0]].grant.description)
    return [f"Revoked: {given[keys[0]].grant.description}"]
