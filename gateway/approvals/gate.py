"""The gate that every tool call passes, once when it is made and again just before it starts."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gateway import people
from gateway.core import Core
from gateway.routes import places
from gateway.schedules.desk import Desk
from permissions.rules import Finding, Request
from permissions.workspace import Folder
from session import index
from session.state import Call, State, Turn
from session.steps import Ruling
from turngate.agents import Agent
from turngate.events import Grant, Terms
from turngate.principals import Principal, Role
from turngate.tools import Intent, Tool, ToolError, Workspace

STRICTNESS = ("allow", "ask", "deny")


def tool_of(core: Core, agent: Agent, name: str) -> Tool:
    if name not in (tools := core.setup.tools(agent)):
        raise ToolError(f'There is no tool "{name}". The tools are: {", ".join(tools) or "none"}.')
    return tools[name]


def workspace_of(core: Core, agent: Agent, uploads: Iterable[str] = ()) -> Folder:
    config = core.setup.config
    return Folder(Path(agent.workspace), (config.state, *config.paths), [*map(Path, uploads)])


@dataclass(frozen=True, slots=True)
class Screened:
    """A workspace less what the rules keep from a call that searches a folder."""

    whole: Workspace
    screens: Sequence[Callable[[Path], bool]]

    @classmethod
    def of(cls, core: Core, agent: Agent, asked: Sequence[Request]) -> "Screened":
        return cls(asked[0].workspace, [core.setup.rulebook(agent).hides(one) for one in asked])

    @property
    def root(self) -> Path:
        return self.whole.root

    def resolve(self, path: str) -> Path:
        real = self.whole.resolve(path)
        if any(hides(real) for hides in self.screens):
            raise ToolError(f"A rule keeps {path!r} from this call.")
        return real

    def is_sensitive(self, path: Path) -> bool:
        return self.whole.is_sensitive(path)


async def grants_for(core: Core, line: str = "") -> dict[str, index.Given]:
    """Those that hold in a line of sessions. A grant lapses with its giver's right to give it."""
    found: dict[str, index.Given] = {}
    for scope, needs in (
        {index.ALWAYS: Role.OWNER} | ({line: Role.MEMBER} if line else {})
    ).items():
        given = await index.grants(core.store, scope)
        roles = {g: await people.role(core, g) for g in {one.giver for one in given.values()}}
        found |= {key: one for key, one in given.items() if roles[one.giver] >= needs}
    return found


async def requests(core: Core, state: State, call: Call) -> list[Request]:
    """The call as each person in the turn would make it: none may borrow another's rights."""
    assert state.turn
    tool, arguments = tool_of(core, state.acting, call.request.name), call.request.arguments
    workspace = workspace_of(core, state.agent, state.uploads)

    def inspect() -> Intent:
        core.setup.isolation.check(tool, intent := tool.inspect(arguments, workspace))
        return intent

    intent = await asyncio.to_thread(inspect)
    found = []
    for one in {one.sender.account: one for one in state.turn.inputs}.values():
        if (role := await people.sender_role(core, one.sender)) == Role.STRANGER:
            raise ToolError(f"Not run: {one.sender.name} is no longer admitted.")
        who = core.setup.roles.names(one.sender.account, role)
        where = frozenset(places(one.source, one.fact.address) if one.fact.address else ())
        guest = one.fact.guest or role == Role.GUEST
        found.append(Request(call.request.name, arguments, intent, workspace, who, where, guest))
    return found


async def judge(core: Core, state: State, call: Call) -> Ruling:
    assert state.turn
    setup, tool = core.setup, tool_of(core, state.acting, call.request.name)
    asked = await requests(core, state, call)
    grants = [one.grant for one in (await grants_for(core, state.line)).values()]
    finding = await asyncio.to_thread(_strictest, core, state.agent, asked, grants)
    intent, idempotent = asked[0].intent, tool.spec.idempotent
    if finding.verdict == "deny":
        return Ruling("deny", f"Not run: {finding.reason}.", intent)
    place = state.agent.workspace + (
        f" ({setup.isolation.describe(tool)})" if intent.command else ""
    )
    reason = finding.reason
    if intent.timing:  # not in the intent, so that consent outlasts the next firing
        reason += f"; {await Desk(core, state.turn).forecast(intent.timing)}"
    terms = Terms(reason, place, finding.approvers, finding.count, grants=finding.grants)
    if finding.verdict == "ask" and not intent.choices:
        terms = await routed(core, state.turn, terms)
    consented = not await missing(core, call.consent.approvers if call.consent else (), terms)
    return Ruling(
        finding.verdict, finding.reason, intent, idempotent, setup.patience, terms, consented
    )


def _strictest(
    core: Core, agent: Agent, asked: Sequence[Request], grants: Sequence[Grant]
) -> Finding:
    findings = [core.setup.rulebook(agent).decide(request, grants) for request in asked]
    worst = max(findings, key=lambda f: (STRICTNESS.index(f.verdict), bool(f.approvers), f.count))
    if len({(f.approvers, f.count) for f in findings if f.approvers or f.count > 1}) > 1:
        reason = "the people in this turn need different approvers, so one should ask alone"
        return Finding("deny", reason, (), 1, ())
    return worst


async def routed(core: Core, turn: Turn, terms: Terms) -> Terms:
    """The terms, with those who get a copy of the card: not someone whose own chat has it."""
    settings, first = core.setup.config.approvals, turn.inputs[0]
    here = first.sender.account if first.fact.address and first.fact.address.direct else ""
    wanted = terms.approvers or (("owners",) if terms.owners_only else settings.notify)
    notify = tuple(one for one in await people.reachable(core, wanted) if one != here)
    after = settings.notify_after_minutes * 60
    return replace(terms, notify=notify, notify_after=after, remind=settings.remind)


async def may_allow(core: Core, person: Principal, terms: Terms) -> bool:
    names = await people.names(core, person, fresh=True)
    needed = "owners" if terms.owners_only else "members"
    return needed in names and (not terms.approvers or not names.isdisjoint(terms.approvers))


async def missing(core: Core, approvers: Iterable[Principal], terms: Terms) -> int:
    """How many more people must allow it. Only those who still may are counted, each once."""
    identity = core.setup.roles.identity
    counted = {identity(one.account) for one in approvers if await may_allow(core, one, terms)}
    return max(terms.count - len(counted), 0)
