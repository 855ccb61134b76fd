"""What an agent is, and the mode that decides its next step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from turngate.messages import Message


@dataclass(frozen=True, slots=True)
class Agent:
    """Fixed for the life of a session. It names its blocks, so it holds no credential."""

    provider: str
    model: str
    instructions: str
    workspace: str
    tools: tuple[str, ...]
    mode: str = "default"
    max_steps: int = 50
    max_output_tokens: int | None = None  # None leaves it to the provider
    name: str = ""  # empty for the default agent


@dataclass(frozen=True, slots=True)
class Step:
    action: Literal["ask_model", "finish", "halt"]
    reason: str = ""  # for a halt, what people are told


class Mode(Protocol):
    def next_step(self, agent: Agent, turn: Sequence[Message]) -> Step:
        """Asked whenever a turn has no work in flight, with its messages so far. Must be pure."""
