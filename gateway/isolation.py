"""Runs each tool call with the isolator, the limits and the secrets that are meant for it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from config.files import Config
from gateway.lending import Lending
from gateway.processes import ChildProcesses
from turngate.isolators import Confinement, Isolator
from turngate.tools import (
    Finished,
    Intent,
    Needs,
    Processes,
    Schedules,
    Sending,
    Tool,
    ToolContext,
    ToolError,
    Workspace,
)

PROJECT_FOLDER = ".turngate"
MIN_MEMORY_MIB = 16  # with less, a shell may not start
MAX_MEMORY_MIB = 2**30


def _anchored(path: str) -> str:
    if not path.startswith(("/", "~/")) or "\0" in path:
        raise ValueError("each must be a path that begins with / or ~/.")
    return path


Paths = tuple[Annotated[str, AfterValidator(_anchored)], ...]


@dataclass(frozen=True, slots=True)
class IsolationSettings:
    kind: str = "inproc"
    network: bool = False  # if left out, as the tool declares
    read_only: Paths = ()
    writable: Paths = ()
    environment: tuple[str, ...] = ()
    memory_mib: Annotated[int, Field(ge=MIN_MEMORY_MIB, le=MAX_MEMORY_MIB)] | None = None


@dataclass(frozen=True, slots=True)
class Policy:
    """What one table of the config says."""

    isolator: Isolator
    settings: IsolationSettings
    sets_network: bool

    def needs(self, tool: Tool) -> Needs:
        declared, settings = tool.spec.needs or Needs(), self.settings
        return replace(
            declared,
            network=settings.network if self.sets_network else declared.network,
            environment=declared.environment + settings.environment,
            memory_mib=settings.memory_mib or declared.memory_mib,
        )


@dataclass(frozen=True, slots=True)
class ConfinedProcesses:
    children: Processes
    isolator: Isolator
    confinement: Confinement

    async def run(self, argv: Sequence[str], *, cwd: Path, timeout: float) -> Finished:
        wrapped = await asyncio.to_thread(self._wrap, argv, cwd)
        timeout = min(timeout, self.confinement.needs.seconds)
        return await self.children.run(wrapped, cwd=cwd, timeout=timeout)

    def _wrap(self, argv: Sequence[str], cwd: Path) -> Sequence[str]:
        self.isolator.check()  # consent may be older than this gateway
        return self.isolator.wrap(argv, replace(self.confinement, cwd=cwd))


class Isolation:
    def __init__(self, config: Config, make: Callable[..., Any]) -> None:
        self._config, self._make, reader = config, make, config.reader
        self._home = Path(reader.environ.get("HOME") or "/").absolute()
        self._lending = Lending(reader, config.lend)
        for name, loan in self._lending.loans.items():
            make("tool", loan.tool, f"lend.{name}.tool")

        shared = dict(config.isolation)
        by_tool = reader.table("isolation.tools", shared.pop("tools", {}))
        tables = {"isolation": shared}
        for name, table in by_tool.items():
            key = f"isolation.tools.{name}"
            make("tool", name, key)  # a misspelt name would leave the real tool unconfined
            tables[key] = shared | reader.table(key, table)
        kinds = [str(table["kind"]) for table in tables.values() if "kind" in table]
        self._policies = {key: self._read(key, table, kinds) for key, table in tables.items()}

    def instructions(self) -> str:
        return self._lending.instructions()

    def describe(self, tool: Tool) -> str:
        if tool.spec.needs is None:
            return "not sandboxed"
        policy = self._policy(tool)
        return policy.isolator.describe(policy.needs(tool))

    def check(self, tool: Tool, intent: Intent) -> None:
        """Refuse a call that could not run, before anyone is asked. Call it in a thread."""
        self._variables(tool, intent)
        if tool.spec.needs:
            self._policy(tool).isolator.check()

    async def run(
        self,
        tool: Tool,
        arguments: str,
        intent: Intent,
        workspace: Workspace,
        uploads: Sequence[Path],
        schedules: Schedules | None = None,
    ) -> str | Sending:
        reader = self._config.reader
        processes = ConfinedProcesses(
            ChildProcesses(reader.environ, self._variables(tool, intent), reader.secrets.mask),
            self._policy(tool).isolator,
            self._confinement(tool, workspace.root, uploads),
        )
        context = ToolContext(workspace, processes, reader.secrets.mask, schedules)
        return await tool.run(arguments, context)

    def _read(self, key: str, table: dict[str, Any], kinds: Sequence[str]) -> Policy:
        """An isolator that is in use may have a table of its own, under its name."""
        settings = self._config.reader.read(IsolationSettings, key, table, kinds)
        kind = settings.kind
        isolator = self._make("isolator", kind, f"{key}.kind", f"{key}.{kind}", table.get(kind), ())
        return Policy(isolator, settings, "network" in table)

    def _policy(self, tool: Tool) -> Policy:
        return self._policies.get(f"isolation.tools.{tool.spec.name}", self._policies["isolation"])

    def _variables(self, tool: Tool, intent: Intent) -> dict[str, str]:
        reader = self._config.reader
        names = self._policy(tool).needs(tool).environment if tool.spec.needs else ()
        passed = {name: reader.environ[name] for name in names if name in reader.environ}
        for name, value in passed.items():
            if reader.secrets.are_in(value.encode(errors="replace")):
                raise ToolError(
                    f"Not run: the variable {name} holds a secret. The owner must take it out of"
                    f" isolation.environment, and can lend it under [lend.{name}]."
                )
        return passed | self._lending.borrow(tool.spec.name, intent.secrets)

    def _confinement(self, tool: Tool, root: Path, uploads: Sequence[Path]) -> Confinement:
        policy = self._policy(tool)
        needs = policy.needs(tool)
        read_only = [*map(self._path, policy.settings.read_only), root / PROJECT_FOLDER]
        writable = [*map(self._path, policy.settings.writable)]
        (writable if needs.workspace == "write" else read_only).append(root)
        hidden = (self._config.state, *self._config.paths)
        return Confinement(
            needs, root, self._home, (*read_only,), (*writable,), hidden, (*uploads,)
        )

    def _path(self, written: str) -> Path:
        return self._home / written.removeprefix("~/")  # an absolute path stays as it is
