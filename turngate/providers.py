"""The port to a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from turngate.messages import AssistantMessage, Message, Usage
from turngate.tools import ToolSpec

OnDelta = Callable[[Literal["text", "reasoning"], str], None]


@dataclass(frozen=True, slots=True)
class ModelRequest:
    model: str
    instructions: str
    messages: Sequence[Message]  # every call is followed by its result
    tools: Sequence[ToolSpec]
    max_output_tokens: int | None = None
    blobs: Mapping[str, bytes] = field(default_factory=dict)  # a file not in here is left out


@dataclass(frozen=True, slots=True)
class ModelReply:
    message: AssistantMessage
    usage: Usage


class ProviderError(Exception):
    """One attempt failed. The message is for people: it names the cause and what to do.

    `transient` is worth another attempt; `setup` needs a change to the config or the account;
    `request` means that this very input will never be accepted.
    """

    def __init__(
        self,
        message: str,
        kind: Literal["transient", "setup", "request"],
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after


class Provider(Protocol):
    default_model: str  # used when the config names none

    async def complete(self, request: ModelRequest, on_delta: OnDelta) -> ModelReply:
        """Make one attempt. The kernel retries, and gives each tool call its id."""

    async def close(self) -> None: ...
