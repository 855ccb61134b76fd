"""`write`: create a file, or replace all of one."""

from dataclasses import dataclass

from agent.tools.files import refuse_mask, replace_file, shown
from agent.tools.typed import Arguments, TypedTool
from agent.tools.worker import Deadline, in_thread
from turngate.tools import Intent, ToolContext, Workspace


@dataclass(frozen=True, slots=True)
class Write(Arguments):
    path: str
    content: str

    def __post_init__(self) -> None:
        refuse_mask(self.content)


def _intent(call: Write, workspace: Workspace) -> Intent:
    path = workspace.resolve(call.path)
    title = f"Write {shown(path, workspace)}{'' if call.content else ' with no content'}"
    return Intent(title, call.content, writes=path)


def _write(call: Write, context: ToolContext, deadline: Deadline) -> str:
    workspace = context.workspace
    path = workspace.resolve(call.path)
    content = call.content.encode()
    deadline.check()
    replace_file(path, content)
    return f"Wrote {len(content):,} bytes to {shown(path, workspace)}."


BLOCK = TypedTool(
    "write",
    "Create or overwrite a file in the workspace. Missing folders are created.",
    Write,
    _intent,
    in_thread(_write),
).block()
