"""`shell`: run a command in the workspace."""

import asyncio
import shutil
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from agent.tools.typed import Arguments, TypedTool
from turngate.tools import MASK, Intent, Needs, ToolContext, ToolError, Workspace

DEFAULT_SECONDS = 120
MAX_SECONDS = 3600
MAX_COMMAND_BYTES = 128 * 1024 - 1  # Linux's MAX_ARG_STRLEN, less the closing NUL


@dataclass(frozen=True, slots=True)
class Shell(Arguments):
    command: Annotated[str, Field(min_length=1)]
    timeout: Annotated[int, Field(ge=1, le=MAX_SECONDS, description="Seconds")] = DEFAULT_SECONDS
    secrets: Annotated[tuple[str, ...], Field(description="Names of secrets to borrow")] = ()

    def __post_init__(self) -> None:
        if MASK in self.command:
            raise ToolError(f"{MASK} stands for a secret that you cannot see. Borrow it by name.")
        if "\0" in self.command:
            raise ToolError("A command cannot hold a NUL character.")
        if len(self.command.encode()) > MAX_COMMAND_BYTES:
            raise ToolError("The command is too long. Write it to a file and run that.")


def _intent(call: Shell, workspace: Workspace) -> Intent:
    limit = "" if call.timeout == DEFAULT_SECONDS else f" for up to {call.timeout} s"
    names = tuple(sorted(set(call.secrets)))
    borrowing = f" with the secret{'s' * (len(names) > 1)} {', '.join(names)}" if names else ""
    title = f"Run a command{borrowing}{limit}"
    return Intent(title, call.command, "sh", command=call.command, secrets=names)


async def _perform(call: Shell, context: ToolContext) -> str:
    shell = await asyncio.to_thread(shutil.which, "bash") or "/bin/sh"
    finished = await context.processes.run(
        [shell, "-c", "--", call.command], cwd=context.workspace.root, timeout=call.timeout
    )
    output = finished.output.rstrip("\n") or "(no output)"
    match finished.exit_code:
        case None:
            raise ToolError(f"Timed out after {call.timeout} s. Output so far:\n{output}")
        case 0:
            return output
        case code if code < 0:
            return f"{output}\n[killed by signal {-code}]"
        case code:
            return f"{output}\n[exit code {code}]"


BLOCK = TypedTool(
    "shell",
    "Run a command in a new shell (bash if installed) in the workspace. It gets no input, and "
    "background processes end when it exits.",
    Shell,
    _intent,
    _perform,
    needs=Needs("write", seconds=MAX_SECONDS),
).block()
