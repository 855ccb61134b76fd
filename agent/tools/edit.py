"""`edit`: replace a passage in a file and leave every other byte as it was."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agent.tools.files import open_file, refuse_mask, replace_file, shown
from agent.tools.typed import Arguments, TypedTool
from agent.tools.worker import Deadline, in_thread
from turngate.tools import Intent, ToolContext, ToolError, Workspace

MAX_FILE_MIB = 10
MAX_FILE_BYTES = MAX_FILE_MIB * 1024 * 1024

_EDITING = threading.Lock()  # sessions share a workspace, and one's edit must not undo another's


@dataclass(frozen=True, slots=True)
class Edit(Arguments):
    path: str
    old: Annotated[str, Field(min_length=1)]
    new: str
    replace_all: bool = False

    def __post_init__(self) -> None:
        refuse_mask(self.old, self.new)
        if self.old == self.new:
            raise ToolError("old and new are the same, so nothing would change.")


def _intent(call: Edit, workspace: Workspace) -> Intent:
    path = workspace.resolve(call.path)
    name = shown(path, workspace)
    title = f"Edit every match in {name}" if call.replace_all else f"Edit {name}"
    diff = "\n".join(_marked("-", call.old) + _marked("+", call.new))
    return Intent(title, diff, "diff", writes=path)


def _marked(sign: str, text: str) -> list[str]:
    return [sign + line for line in text.split("\n")] if text else []


def _edit(call: Edit, context: ToolContext, deadline: Deadline) -> str:
    workspace = context.workspace
    path = workspace.resolve(call.path)
    with _EDITING:
        content = _load(path)
        old, new = _as_spelled_in(content, call)
        count = content.count(old)
        if not call.replace_all and content.find(old, content.find(old) + 1) != -1:
            raise ToolError(
                "old matches more than once. Add surrounding text to it, or set replace_all."
            )
        _require_small(len(content) + count * (len(new) - len(old)))
        deadline.check()
        replace_file(path, content.replace(old, new))
    return f"Replaced {count} {'match' if count == 1 else 'matches'} in {shown(path, workspace)}."


def _load(path: Path) -> bytes:
    with open_file(path) as file:
        content = file.read(MAX_FILE_BYTES + 1)
    _require_small(len(content))
    try:
        content.decode()
    except UnicodeDecodeError as error:
        raise ToolError("The file is not UTF-8 text, and an edit could corrupt it.") from error
    return content


def _as_spelled_in(content: bytes, call: Edit) -> tuple[bytes, bytes]:
    """`read` hides line endings, so try the file's usual ending first, and then the others."""
    given = call.old.encode(), call.new.encode()
    old, new = (text.replace(b"\r\n", b"\n") for text in given)
    crlf = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    mostly_crlf = 2 * content.count(b"\r\n") > content.count(b"\n")
    # A call that spells out a carriage return means it.
    for spelling in (crlf, given) if mostly_crlf and old == given[0] else (given, crlf):
        if spelling[0] in content:
            return spelling
    raise ToolError("old was not found. It must match the file exactly, whitespace included.")


def _require_small(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ToolError(f"The file must be at most {MAX_FILE_MIB} MiB before and after an edit.")


BLOCK = TypedTool(
    "edit",
    "Replace the exact text old with new in a workspace file. old must match once, unless "
    "replace_all is set.",
    Edit,
    _intent,
    in_thread(_edit),
).block()
