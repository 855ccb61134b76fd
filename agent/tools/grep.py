"""`grep`: find lines by regular expression."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agent.tools.files import MAX_LINE_CHARS, NotText, read_lines, shown
from agent.tools.patterns import MAX_PATTERN_CHARS, compile_regex
from agent.tools.reading import intent_to_read
from agent.tools.search import report, walk
from agent.tools.typed import Arguments, TypedTool
from agent.tools.worker import Deadline, in_thread
from turngate.tools import Intent, ToolContext, Workspace

MAX_MATCHES = 200
EXCERPT_CHARS = 400


@dataclass(frozen=True, slots=True)
class Grep(Arguments):
    pattern: Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_CHARS)]
    path: Annotated[str, Field(description="File or folder")] = "."
    glob: Annotated[str, Field(max_length=MAX_PATTERN_CHARS, description="Such as *.py")] = "*"
    ignore_case: bool = False


def _intent(call: Grep, workspace: Workspace) -> Intent:
    return intent_to_read("Search", call.path, workspace, call.pattern)


def _grep(call: Grep, context: ToolContext, deadline: Deadline) -> str:
    workspace = context.workspace
    find = compile_regex(call.pattern, ignore_case=call.ignore_case)
    skipped: Counter[str] = Counter()

    def in_file(path: Path) -> Iterator[str]:
        for number, line in enumerate(read_lines(path, deadline), 1):
            if len(line) == MAX_LINE_CHARS:
                skipped["Very long lines searched only in part"] += 1
            if find(line) is None:
                continue
            masked = context.mask(line)  # or a search could spell a secret out, piece by piece
            if (column := find(masked)) is not None:
                yield f"{shown(path, workspace)}:{number}:{_excerpt(masked, column)}"

    def in_folder(folder: Path) -> Iterator[str]:
        pattern = call.glob.removeprefix("./") or "*"
        for entry in walk(folder, workspace, deadline, pattern=pattern, at_any_depth=True):
            if not entry.is_file(follow_symlinks=False):
                continue
            if workspace.is_sensitive(path := Path(entry)):  # nobody consented to reading this one
                skipped["Files skipped as likely credentials (name one as path to search it)"] += 1
                continue
            try:
                yield from in_file(path)
            except NotText:
                continue
            except OSError:
                skipped["Files that could not be read"] += 1

    start = workspace.resolve(call.path)
    matches = report(in_folder(start) if start.is_dir() else in_file(start), MAX_MATCHES)
    return "\n".join([matches, *(f"[{what}: {count}]" for what, count in skipped.items())])


def _excerpt(line: str, column: int) -> str:
    start = max(min(column - EXCERPT_CHARS // 4, len(line) - EXCERPT_CHARS), 0)
    end = start + EXCERPT_CHARS
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


BLOCK = TypedTool(
    "grep",
    "Find lines that match a Python regular expression in the workspace's text files. "
    "Folders like .git and node_modules are searched only if named.",
    Grep,
    _intent,
    in_thread(_grep),
    idempotent=True,
).block()
