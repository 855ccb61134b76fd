"""`send_file`: give people a file from the workspace."""

from dataclasses import dataclass

from agent.tools.files import open_file, shown
from agent.tools.reading import intent_to_read
from agent.tools.typed import Arguments, TypedTool
from agent.tools.worker import Deadline, in_thread
from turngate.chat import MAX_UPLOAD_BYTES, Upload
from turngate.tools import Intent, Sending, ToolContext, ToolError, Workspace

LIMIT = f"{MAX_UPLOAD_BYTES // 2**20} MiB"


@dataclass(frozen=True, slots=True)
class SendFile(Arguments):
    path: str


def _intent(call: SendFile, workspace: Workspace) -> Intent:
    return intent_to_read("Send", call.path, workspace)


def _send(call: SendFile, context: ToolContext, deadline: Deadline) -> Sending:
    workspace = context.workspace
    path = workspace.resolve(call.path)
    with open_file(path) as file:
        data = file.read(MAX_UPLOAD_BYTES + 1)
    if not data:
        raise ToolError("The file is empty, so there is nothing to send.")
    if len(data) > MAX_UPLOAD_BYTES:
        raise ToolError(f"The file is over the limit of {LIMIT}. Compress it or send it in parts.")
    name = path.name.encode(errors="replace").decode()  # a name on disk need not be UTF-8
    return Sending(
        f"{shown(path, workspace)} ({len(data):,} bytes) is on its way to the person.",
        Upload(name, data),
    )


BLOCK = TypedTool(
    "send_file",
    f"Send the person a workspace file of any type, up to {LIMIT}, as an attachment in the chat.",
    SendFile,
    _intent,
    in_thread(_send),
    idempotent=True,
).block()
