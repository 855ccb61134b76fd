"""What a model reads and writes, in no provider's dialect."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["output", "error", "denied", "expired", "cancelled", "unknown"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so not always valid


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str
    signature: str = ""  # a provider's seal on the text, to be sent back unchanged
    provider: str = ""  # who can read that seal


@dataclass(frozen=True, slots=True)
class File:
    name: str
    media_type: str
    digest: str  # of the blob that holds it


@dataclass(frozen=True, slots=True)
class UserMessage:
    text: str  # it names each file, and says where tools can read it
    files: tuple[File, ...] = ()  # the images and PDFs among them
    role: Literal["user"] = "user"


@dataclass(frozen=True, slots=True)
class AssistantMessage:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: tuple[Reasoning, ...] = ()
    stop: Literal["done", "length", "refusal"] = "done"
    role: Literal["assistant"] = "assistant"


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    status: Status
    text: str
    role: Literal["tool"] = "tool"


Message = UserMessage | AssistantMessage | ToolResult


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
        )
