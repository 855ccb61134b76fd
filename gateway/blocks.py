"""The live blocks behind an Agent's names."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from gateway import people
from gateway.approvals import gate
from gateway.chat import fetcher
from gateway.core import Core
from gateway.schedules.desk import Desk
from session.state import Call, Input, State
from session.steps import Ruling
from turngate.agents import Agent, Mode
from turngate.events import InputPrepared, Relay, Terms
from turngate.principals import Principal, Role
from turngate.providers import Provider, ProviderError
from turngate.stores import Blob
from turngate.tools import Sending, ToolError, ToolSpec


class LiveBlocks:
    """A turn begun under an earlier config keeps its Agent, but gets today's keys and rules."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def mode(self, name: str) -> Mode:
        modes = self._core.setup.assembly.modes
        return modes.get(name) or next(iter(modes.values()))

    def provider(self, name: str) -> Provider:
        if provider := self._core.setup.assembly.providers.get(name):
            return provider
        advice = "Send `/model default`, then `/retry`."
        raise ProviderError(f"The provider `{name}` is no longer configured. {advice}", "setup")

    def specs(self, agent: Agent) -> list[ToolSpec]:
        return [tool.spec for tool in self._core.setup.tools(agent).values()]

    async def prepare(self, waiting: Input) -> tuple[InputPrepared, Sequence[Blob]]:
        return await fetcher.fetch(self._core, waiting)

    async def afford(self, state: State) -> tuple[str, Ruling] | None:
        setup = self._core.setup
        if not (state.turn and (overrun := await setup.spending.check(state))):
            return None
        terms = await gate.routed(self._core, state.turn, Terms(owners_only=True))
        return overrun.scope, Ruling("ask", overrun.message, patience=setup.patience, terms=terms)

    async def relay(self, relay: Relay) -> None:
        fact = relay.card or relay.outcome or relay.notice
        assert fact
        if (
            relay.outcome
            or await people.role(self._core, Principal.of(relay.account)) >= Role.MEMBER
        ):
            await self._core.tell(relay.account, relay.id, fact, relay.principal)

    async def judge(self, state: State, call: Call) -> Ruling:
        return await gate.judge(self._core, state, call)

    async def run(self, state: State, call: Call) -> str | Sending:
        core, arguments = self._core, call.request.arguments
        tool = gate.tool_of(core, state.acting, call.request.name)
        asked, uploads = await gate.requests(core, state, call), [*map(Path, state.uploads)]
        intent, workspace = asked[0].intent, asked[0].workspace
        if intent.reads:
            workspace = await asyncio.to_thread(gate.Screened.of, core, state.agent, asked)
        assert state.turn
        desk = Desk(core, state.turn)
        result = await core.setup.isolation.run(tool, arguments, intent, workspace, uploads, desk)
        if isinstance(result, Sending) and core.secrets.are_in(result.file.data):
            raise ToolError("Not sent: the file holds one of the gateway's secrets.")
        return result
