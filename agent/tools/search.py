"""What `glob` and `grep` have in common: the walk through a folder, and the report."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agent.tools.patterns import compile_glob
from agent.tools.reading import fill_page
from agent.tools.worker import Deadline, OutOfTime
from turngate.tools import ToolError, Workspace

BULK_FOLDERS = frozenset(
    {".git", ".hg", ".svn", "node_modules", ".venv", "venv", ".tox", ".cache", "__pycache__"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache"}
)


def walk(
    folder: Path,
    workspace: Workspace,
    deadline: Deadline,
    *,
    pattern: str,
    at_any_depth: bool = False,
) -> Iterator[os.DirEntry[str]]:
    """All that matches a glob under a resolved folder, by name, and depth first.

    It never descends through a link, and leaves out all that the workspace refuses.
    """
    matches = compile_glob(pattern, at_any_depth=at_any_depth)
    bulk = BULK_FOLDERS.difference(re.split("[/{,}]", pattern))
    unbounded = "**" in pattern or at_any_depth
    pending = _children(folder, "")
    while pending:
        deadline.check()
        name, entry = pending.pop()
        is_folder = entry.is_dir(follow_symlinks=False)
        wanted = matches(f"{name}/" if is_folder else name)
        deeper = unbounded or name.count("/") < pattern.count("/")
        enter = is_folder and deeper and entry.name not in bulk
        if not (wanted or enter) or not _is_allowed(entry.path, workspace):
            continue
        if wanted:
            yield entry
        if enter:
            with suppress(OSError):  # unreadable, or gone since we listed it
                pending += _children(entry.path, f"{name}/")


def report(rows: Iterable[str], limit: int) -> str:
    """As many rows as fit and as time allows. It says so if there may be more."""
    page: list[str] = []
    try:
        if fill_page(page, rows, limit):
            page.append("[There are more results. Narrow the search.]")
    except OutOfTime as error:
        page.append(f"[{error} The search is incomplete; narrow it.]")
    return "\n".join(page) or "(no matches)"


def _children(folder: str | Path, prefix: str) -> list[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as entries:
        return sorted(((prefix + entry.name, entry) for entry in entries), reverse=True)


def _is_allowed(path: str, workspace: Workspace) -> bool:
    try:
        workspace.resolve(path)
    except ToolError:
        return False
    return True
