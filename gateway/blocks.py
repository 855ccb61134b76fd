"""The live blocks behind an Agent's names, and the gate that every tool call passes."""

import asyncio
from pathlib import Path

from config.files import Config
from gateway.assembly import Assembly
from gateway.processes import ChildProcesses
from permissions import rules
from permissions.roles import Roles
from permissions.workspace import Folder
from session.steps import Ruling
from turngate.agents import Agent, Mode
from turngate.messages import ToolCall
from turngate.principals import Principal, Role
from turngate.providers import Provider, ProviderError
from turngate.tools import Tool, ToolContext, ToolError, ToolSpec


class LiveBlocks:
    """A turn begun under an earlier config keeps its Agent, but gets today's keys and limits."""

    def __init__(self, config: Config, assembly: Assembly, roles: Roles) -> None:
        self._config, self._assembly, self._roles = config, assembly, roles
        self._processes = ChildProcesses(config.reader.environ)
        name, self.provider_reason = assembly.provider_name()
        self._providers = assembly.providers(name)
        self.agent = assembly.agent(name, self._providers[name].default_model)
        self._modes = {self.agent.mode: assembly.make("mode", self.agent.mode, "agent.mode")}
        self._tools: dict[str, Tool] = {
            name: assembly.make("tool", name, "agent.tools") for name in self.agent.tools
        }

    def mode(self, name: str) -> Mode:
        mode: Mode = self._modes.get(name) or self._modes[self.agent.mode]
        return mode

    def provider(self, name: str) -> Provider:
        if name not in self._providers:
            raise ProviderError(
                f"This was begun with the provider `{name}`, which is no longer configured."
                " Say “continue” to go on with the new one.",
                "setup",
            )
        return self._providers[name]

    def specs(self, agent: Agent) -> list[ToolSpec]:
        return [self._tools[name].spec for name in agent.tools if name in self._tools]

    async def judge(
        self, agent: Agent, call: ToolCall, guest: bool, approver: Principal | None
    ) -> Ruling:
        tool, patience = self._tool(agent, call), self._config.approvals.seconds

        def rule() -> Ruling:
            workspace = self._workspace(agent)
            intent = tool.inspect(call.arguments, workspace)
            if approver and self._roles.of(approver) < Role.MEMBER:
                return Ruling("deny", f"Not run: {approver.name} may no longer approve.", intent)
            verdict, reason = rules.judge(intent, workspace, guest)
            return Ruling(verdict, reason, intent, tool.spec.idempotent, patience)

        return await asyncio.to_thread(rule)

    async def run(self, agent: Agent, call: ToolCall) -> str:
        context = ToolContext(self._workspace(agent), self._processes)
        return await self._tool(agent, call).run(call.arguments, context)

    async def close(self) -> None:
        await asyncio.gather(*(provider.close() for provider in self._providers.values()))

    def _tool(self, agent: Agent, call: ToolCall) -> Tool:
        if call.name not in agent.tools or call.name not in self._tools:
            known = ", ".join(spec.name for spec in self.specs(agent)) or "none"
            raise ToolError(f'There is no tool "{call.name}". The tools are: {known}.')
        return self._tools[call.name]

    def _workspace(self, agent: Agent) -> Folder:
        return Folder(Path(agent.workspace), (self._config.state, self._config.path))
