"""The live blocks behind an Agent's names, and the gate that every tool call passes."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from config.files import Config
from gateway.assembly import Assembly
from gateway.chat.fetcher import Fetcher
from gateway.processes import ChildProcesses
from permissions import rules
from permissions.roles import Roles
from permissions.workspace import Folder
from session.state import Call, Input, State
from session.steps import Ruling
from turngate.agents import Agent, Mode
from turngate.events import InputPrepared
from turngate.principals import Role
from turngate.providers import Provider, ProviderError
from turngate.stores import Blob
from turngate.tools import Sending, Tool, ToolContext, ToolError, ToolSpec


class LiveBlocks:
    """A turn begun under an earlier config keeps its Agent, but gets today's keys and limits."""

    def __init__(self, config: Config, assembly: Assembly, roles: Roles) -> None:
        self.fetchers: dict[str, Fetcher] = {}  # by channel
        self._config, self._made, self._roles = config, assembly, roles
        self._processes = ChildProcesses(config.reader.environ)

    def mode(self, name: str) -> Mode:
        modes = self._made.modes
        return modes.get(name) or next(iter(modes.values()))

    def provider(self, name: str) -> Provider:
        if name not in self._made.providers:
            raise ProviderError(
                f"The provider `{name}` is no longer configured. Send `/model default`, then"
                " `/retry`.",
                "setup",
            )
        return self._made.providers[name]

    def specs(self, agent: Agent) -> list[ToolSpec]:
        return [self._made.tools[name].spec for name in agent.tools if name in self._made.tools]

    async def prepare(self, waiting: Input) -> tuple[InputPrepared, Sequence[Blob]]:
        return await self.fetchers[waiting.source].fetch(waiting)

    async def judge(self, state: State, call: Call) -> Ruling:
        tool, guest = self._tool(state.agent, call), bool(state.turn and state.turn.guest)

        def rule() -> Ruling:
            workspace = self._workspace(state)
            intent = tool.inspect(call.request.arguments, workspace)
            if call.consent and self._roles.of(approver := call.consent.approver) < Role.MEMBER:
                return Ruling("deny", f"Not run: {approver.name} may no longer approve.", intent)
            verdict, reason = rules.judge(intent, workspace, guest)
            patience = self._config.approvals.seconds
            return Ruling(verdict, reason, intent, tool.spec.idempotent, patience)

        return await asyncio.to_thread(rule)

    async def run(self, state: State, call: Call) -> str | Sending:
        context = ToolContext(self._workspace(state), self._processes)
        result = await self._tool(state.agent, call).run(call.request.arguments, context)
        if isinstance(result, Sending) and self._config.reader.secrets.are_in(result.file.data):
            raise ToolError("Not sent: the file holds one of the gateway's secrets.")
        return result

    async def close(self) -> None:
        await asyncio.gather(*(provider.close() for provider in self._made.providers.values()))

    def _tool(self, agent: Agent, call: Call) -> Tool:
        name = call.request.name
        if name not in agent.tools or name not in self._made.tools:
            known = ", ".join(spec.name for spec in self.specs(agent)) or "none"
            raise ToolError(f'There is no tool "{name}". The tools are: {known}.')
        return self._made.tools[name]

    def _workspace(self, state: State) -> Folder:
        off_limits = (self._config.state, self._config.path)
        return Folder(Path(state.agent.workspace), off_limits, [*map(Path, state.uploads)])
