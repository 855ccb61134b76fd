"""`read`: a page of a text file, with line numbers."""

from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from agent.tools.files import read_lines
from agent.tools.reading import fill_page, intent_to_read
from agent.tools.typed import Arguments, TypedTool
from agent.tools.worker import Deadline, in_thread
from turngate.tools import Intent, ToolContext, ToolError, Workspace

DEFAULT_LINES = 2000
SHOWN_LINE_CHARS = 10_000


@dataclass(frozen=True, slots=True)
class Read(Arguments):
    path: str
    offset: Annotated[int, Field(ge=1, description="First line")] = 1
    limit: Annotated[int, Field(ge=1, description="Number of lines")] = DEFAULT_LINES


def _intent(call: Read, workspace: Workspace) -> Intent:
    return intent_to_read("Read", call.path, workspace)


def _read(call: Read, context: ToolContext, deadline: Deadline) -> str:
    page: list[str] = []
    with closing(read_lines(context.workspace.resolve(call.path), deadline)) as lines:
        rows = (
            _row(number, context.mask(line))
            for number, line in enumerate(lines, 1)
            if number >= call.offset
        )
        if fill_page(page, rows, call.limit):
            page.append(f"[More follows. Read on with offset={call.offset + len(page)}.]")
    if not page and call.offset > 1:
        raise ToolError(f"The file ends before line {call.offset}.")
    return "\n".join(page) or "(empty file)"


def _row(number: int, line: str) -> str:
    cut = f" [line cut at {SHOWN_LINE_CHARS} characters]" if len(line) > SHOWN_LINE_CHARS else ""
    return f"{number}\t{line[:SHOWN_LINE_CHARS]}{cut}"


BLOCK = TypedTool(
    "read",
    "Read a text file in the workspace. Each line is shown after its number and a tab.",
    Read,
    _intent,
    in_thread(_read),
    idempotent=True,
).block()
