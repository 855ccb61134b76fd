"""`ask_user`: a question with a button for each choice. Nothing runs: the answer is the result."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StringConstraints

from agent.tools.typed import Arguments, TypedTool
from turngate.tools import Intent, ToolError, Workspace

MAX_QUESTION_CHARS = 2000
MIN_CHOICES = 2
MAX_CHOICES = 10
MAX_CHOICE_CHARS = 75  # Slack's limit for a button's label, the lowest

Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Choice = Annotated[Filled, StringConstraints(max_length=MAX_CHOICE_CHARS)]


@dataclass(frozen=True, slots=True)
class AskUser(Arguments):
    question: Annotated[Filled, StringConstraints(max_length=MAX_QUESTION_CHARS)]
    choices: Annotated[list[Choice], Field(min_length=MIN_CHOICES, max_length=MAX_CHOICES)]

    def __post_init__(self) -> None:
        if any(len(choice.splitlines()) > 1 for choice in self.choices):
            raise ToolError("Each choice must be a single line.")
        if len(set(self.choices)) < len(self.choices):
            raise ToolError("The choices must differ from each other.")


def _intent(call: AskUser, workspace: Workspace) -> Intent:
    return Intent(call.question, choices=tuple(call.choices))


BLOCK = TypedTool(
    "ask_user",
    "Ask the person a question, with a button for each choice, and wait for the answer. Both are "
    "plain text. For an open question, ask in your reply instead.",
    AskUser,
    _intent,
).block()
