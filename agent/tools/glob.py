"""`glob`: find files and folders by name."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agent.tools.files import shown
from agent.tools.patterns import MAX_PATTERN_CHARS
from agent.tools.reading import intent_to_read
from agent.tools.search import report, walk
from agent.tools.typed import Arguments, TypedTool
from agent.tools.worker import Deadline, in_thread
from turngate.tools import Intent, ToolContext, Workspace

MAX_PATHS = 1000


@dataclass(frozen=True, slots=True)
class Glob(Arguments):
    pattern: Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_CHARS)]
    path: Annotated[str, Field(description="Folder to search")] = "."


def _split(call: Glob) -> tuple[str, str]:
    """Where to start and what to match: the plain folders that lead a pattern count as path."""
    plain = re.split(r"[*?[{\\]", call.pattern.removesuffix("/"), maxsplit=1)[0]
    folders = plain[: plain.rfind("/") + 1]
    start = folders if folders.startswith("~/") else str(Path(call.path, folders))
    return start, call.pattern.removeprefix(folders)


def _intent(call: Glob, workspace: Workspace) -> Intent:
    start, pattern = _split(call)
    return intent_to_read("Find files in", start, workspace, pattern)


def _glob(call: Glob, context: ToolContext, deadline: Deadline) -> str:
    workspace = context.workspace
    start, pattern = _split(call)
    rows = (
        shown(Path(entry), workspace) + ("/" if entry.is_dir(follow_symlinks=False) else "")
        for entry in walk(workspace.resolve(start), workspace, deadline, pattern=pattern)
    )
    return report(rows, MAX_PATHS)


BLOCK = TypedTool(
    "glob",
    "List the workspace's files and folders that match a pattern, such as * or src/**/*.{js,ts}. "
    "Folders like .git and node_modules are entered only if named.",
    Glob,
    _intent,
    in_thread(_glob),
    idempotent=True,
).block()
