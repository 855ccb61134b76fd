"""`schedule`: prompts for later. The gateway keeps them, and checks their times."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import StringConstraints

from agent.tools.typed import Arguments, TypedTool
from turngate.tools import Intent, Timing, ToolContext, ToolError, Workspace

MAX_PROMPT_CHARS = 4000

Word = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
Prompt = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_PROMPT_CHARS)]


@dataclass(frozen=True, slots=True)
class Schedule(Arguments):
    action: Literal["create", "list", "cancel"]
    prompt: Prompt = ""
    cron: Word = ""
    at: Word = ""
    timezone: Word = "UTC"
    name: Word = ""

    def __post_init__(self) -> None:
        if self.action == "create" and not self.prompt:
            raise ToolError("`create` needs a `prompt`.")
        if self.action == "cancel" and not self.name:
            raise ToolError("`cancel` needs the `name` that `list` shows.")

    @property
    def timing(self) -> Timing:
        return Timing(self.cron, self.at, self.timezone or "UTC")


def _intent(call: Schedule, workspace: Workspace) -> Intent:
    if call.action == "create":
        return Intent(f"Schedule a prompt: {call.timing}", call.prompt, timing=call.timing)
    if call.action == "cancel":
        return Intent(f"Cancel the schedule {call.name}")
    return Intent("List the schedules", reads=workspace.root)  # judged like any harmless read


async def _perform(call: Schedule, context: ToolContext) -> str:
    if not (schedules := context.schedules):
        raise ToolError("There are no schedules here.")
    if call.action == "create":
        return await schedules.create(call.prompt, call.timing)
    if call.action == "cancel":
        return await schedules.cancel(call.name)
    return await schedules.describe()


BLOCK = TypedTool(
    "schedule",
    "Reminders and recurring tasks for this conversation. create: you are sent `prompt` on a "
    "5-field `cron`, or once `at` YYYY-MM-DD HH:MM, in an IANA `timezone`. list: also tells the "
    "present time. cancel: by `name`.",
    Schedule,
    _intent,
    _perform,
).block()
