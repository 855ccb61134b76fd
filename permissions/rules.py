"""Whether a call may run, must ask, or is refused."""

from turngate.events import Verdict
from turngate.tools import Intent, Workspace


def judge(intent: Intent, workspace: Workspace, guest: bool) -> tuple[Verdict, str]:
    """The verdict and its reason."""
    if intent.choices:
        return "ask", "it is a question"
    if guest:
        return "ask", "a guest asked for it"
    if intent.reads is None:
        return "ask", "it may change things"
    if workspace.is_sensitive(intent.reads):
        return "ask", "it reads a file that may hold credentials"
    return "allow", "it only reads inside the workspace"
