"""The port to a tool, and what a tool is lent while it runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from turngate.chat import Upload

MAX_RESULT_CHARS = 30_000  # of a longer result the model sees both ends; the store keeps it all
MASK = "[masked secret]"  # stands wherever a known secret stood


class ToolError(Exception):
    """The call cannot be carried out. The model reads the message."""


@dataclass(frozen=True, slots=True)
class Needs:
    """What the programs that a tool starts may use, unless the owner says otherwise."""

    workspace: Literal["read", "write"] = "read"
    network: bool = False
    environment: tuple[str, ...] = ()  # names of the gateway's variables, beyond the harmless ones
    seconds: int = 120
    memory_mib: int = 4096


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # JSON Schema
    idempotent: bool = False  # safe to run again after a crash, and beside other calls
    needs: Needs | None = None  # None if it starts no program


@dataclass(frozen=True, slots=True)
class Timing:
    """When a schedule fires: by `cron`, or once `at` a date and time."""

    cron: str = ""
    at: str = ""
    timezone: str = "UTC"

    def __str__(self) -> str:
        return f"{f'cron {self.cron}' if self.cron else f'once at {self.at}'} ({self.timezone})"


@dataclass(frozen=True, slots=True)
class Intent:
    """What a call would do: all that rules judge and all that a card shows. Plain text."""

    title: str
    detail: str = ""
    language: str = ""  # of `detail`, for highlighting
    reads: Path | None = None  # set only by a call that does nothing but read this file or folder
    writes: Path | None = None  # likewise, by one that only writes this file
    command: str = ""  # the shell code that it runs, in the workspace's root
    secrets: tuple[str, ...] = ()  # the names of those that it borrows
    choices: tuple[str, ...] = ()  # it is a question: the answer is its result, and nothing runs
    timing: Timing | None = None  # of the schedule that it makes; the card adds the next firing


@dataclass(frozen=True, slots=True)
class Sending:
    """A result that also sends people a file."""

    text: str
    file: Upload


class Workspace(Protocol):
    """The folder that file tools stay inside. These methods touch the disk."""

    @property
    def root(self) -> Path: ...

    def resolve(self, path: str) -> Path:
        """The real path, links followed. Raises ToolError if it is outside or off limits."""

    def is_sensitive(self, path: Path) -> bool:
        """Whether a resolved path looks like credentials, which are read only with consent."""


@dataclass(frozen=True, slots=True)
class Finished:
    output: str  # standard output and error, interleaved; past a limit the middle is left out
    exit_code: int | None  # None after a timeout


class Processes(Protocol):
    async def run(self, argv: Sequence[str], *, cwd: Path, timeout: float) -> Finished:
        """Run a program in the tool's isolator, with a scrubbed environment and no input.

        Its process group ends with it, on timeout, on cancellation and when the gateway dies.
        """


class Schedules(Protocol):
    """Those of the conversation. Each method returns text for the model, or raises ToolError."""

    async def create(self, prompt: str, timing: Timing) -> str: ...

    async def describe(self) -> str: ...

    async def cancel(self, name: str) -> str: ...


@dataclass(frozen=True, slots=True)
class ToolContext:
    workspace: Workspace
    processes: Processes
    mask: Callable[[str], str] = str  # for text about to be cut: no mask knows half a secret
    schedules: Schedules | None = None


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    def inspect(self, arguments: str, workspace: Workspace) -> Intent:
        """Validate a call and say what it would do. Runs in a thread, and changes nothing."""

    async def run(self, arguments: str, context: ToolContext) -> str | Sending: ...
