"""What a test tells the model simulator to say and learns from it, in neither dialect."""

import asyncio
import json
import re
from base64 import b64decode
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from turngate.messages import Usage

Json = dict[str, Any]

IDENTIFIER = re.compile(r"[a-zA-Z0-9_-]{1,64}")  # of a tool or a call
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
DOCUMENT_TYPES = ("application/pdf",)


@dataclass(frozen=True, slots=True)
class Reply:
    """The text is sent in `chunks` writes: reasoning goes with the first, calls with the last."""

    text: str = ""
    _: KW_ONLY
    reasoning: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()  # a string is sent as it stands
    stop: Literal["done", "length", "refusal"] = "done"
    usage: Usage | None = None  # by default, estimated from the request and the reply
    chunks: int = 1
    pace: float = 0.0  # seconds between chunks
    gate: asyncio.Event | None = None  # one that is never set is a stall
    gate_after: int = 0  # chunks sent before waiting on the gate
    cut: bool = False  # drop the connection half way
    status: int = 200
    message: str = ""  # of the error, when `status` is not 200
    retry_after: float | None = None

    def split(self, text: str) -> list[str]:
        count = max(self.chunks, 2) if self.cut else self.chunks
        return [text[len(text) * i // count : len(text) * (i + 1) // count] for i in range(count)]

    def written_calls(self) -> list[tuple[str, str]]:
        return [
            (name, arguments if isinstance(arguments, str) else json.dumps(dict(arguments)))
            for name, arguments in self.calls
        ]


@dataclass(frozen=True, slots=True)
class Request:
    body: Json
    model: str
    system: str
    tools: list[str]
    messages: list[tuple[str, str]]  # "user", "assistant" or "tool", and the text
    files: list[tuple[str, bytes]] = field(default_factory=list)  # the media type and the content


class Stream(NamedTuple):
    """Server-sent events: those before the text, one for each chunk of it, and the rest."""

    head: str
    chunks: list[str]
    tail: str


class Refused(Exception):
    """The real API would not accept this request."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


class Dialect(Protocol):
    def read(self, headers: Mapping[str, str], body: Json, api_key: str) -> Request:
        """Raises Refused."""

    def stream(self, request: Request, reply: Reply, usage: Usage, serial: int) -> Stream: ...

    def error(self, status: int, message: str) -> Json: ...


def require(condition: object, reason: str, status: int = 400) -> None:
    if not condition:
        raise Refused(reason, status)


def require_keys(value: Json, required: set[str], optional: Iterable[str] = ()) -> None:
    missing, unknown = required - value.keys(), value.keys() - required.union(optional)
    require(not missing, f"missing fields: {sorted(missing)}")
    require(not unknown, f"unknown fields: {sorted(unknown)}")


def require_text(value: Any) -> str:
    require(isinstance(value, str) and value.strip(), f"content must not be empty: {value!r}")
    return str(value)


def require_count(value: object, name: str) -> None:
    require(isinstance(value, int) and value > 0, f"{name} must be a positive integer")


def require_file(media_type: str, encoded: str, allowed: Collection[str]) -> tuple[str, bytes]:
    require(media_type in allowed, f"the media type {media_type} is not one of {allowed}")
    require(encoded, "a file must not be empty")
    return media_type, b64decode(encoded, validate=True)


def require_identifier(value: str) -> None:
    require(IDENTIFIER.fullmatch(value), f"{value!r} does not match {IDENTIFIER.pattern}")


def require_tools(tools: Sequence[tuple[str, Json]]) -> list[str]:
    """Check the name and the schema of each tool, and return the names."""
    for name, schema in tools:
        require_identifier(name)
        require(schema.get("type") == "object", f"the schema of {name} must be of type object")
    names = [name for name, _ in tools]
    require(len(set(names)) == len(names), "tool names must be unique")
    return names


class Pairing:
    """Checks that each call has an id of its own, and one result before anything else is said."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._open: set[str] = set()

    def call(self, call_id: str, name: str) -> None:
        require_identifier(call_id)
        require_identifier(name)
        require(call_id not in self._seen, f"duplicate call id {call_id}")
        self._seen.add(call_id)
        self._open.add(call_id)

    def result(self, call_id: str) -> None:
        require(call_id in self._open, f"the result for {call_id} answers no open call")
        self._open.remove(call_id)

    def settled(self) -> None:
        require(not self._open, f"calls without a result: {sorted(self._open)}")
