"""What the tools that only read have in common: their intent, and results that fit on a page."""

from collections.abc import Iterable

from agent.tools.files import shown
from turngate.tools import MAX_RESULT_CHARS, Intent, Workspace

PAGE_CHARS = MAX_RESULT_CHARS - 1000  # leaves room for notes


def intent_to_read(verb: str, path: str, workspace: Workspace, detail: str = "") -> Intent:
    real = workspace.resolve(path)
    title = f"{verb} {'the workspace' if real == workspace.root else shown(real, workspace)}"
    if workspace.is_sensitive(workspace.root / path) and not workspace.is_sensitive(real):
        # Rules would see only the innocent name, so this must not pass for a plain read.
        return Intent(f"{title}, through the link {path!r}", detail)
    return Intent(title, detail, reads=real)


def fill_page(page: list[str], rows: Iterable[str], limit: int) -> bool:
    """Add rows for as long as they fit, and say whether any is left over."""
    size = 0
    for row in rows:
        size += len(row) + 1
        if len(page) == limit or size > PAGE_CHARS:
            return True
        page.append(row)
    return False
