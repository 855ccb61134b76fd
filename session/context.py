"""The messages that a model sees."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from turngate.messages import AssistantMessage, Message, ToolResult


@dataclass(frozen=True, slots=True, eq=False)
class Context:
    """Immutable, yet extended in constant time: each version is a prefix of one shared list."""

    _entries: list[tuple[Message, str]]  # each with the digest of the messages up to it
    length: int

    @classmethod
    def of(cls, messages: Iterable[Message] = ()) -> "Context":
        return cls([], 0).plus(*messages)

    @property
    def digest(self) -> str:
        return self._entries[self.length - 1][1] if self.length else ""

    def messages(self, start: int = 0) -> list[Message]:
        return [message for message, _ in self._entries[start : self.length]]

    def plus(self, *messages: Message) -> "Context":
        is_newest = 0 < self.length == len(self._entries)
        entries = self._entries if is_newest else self._entries[: self.length]
        digest = self.digest
        for message in messages:
            digest = _chain(digest, message)
            entries.append((message, digest))
        return Context(entries, len(entries))

    def first(self, length: int) -> "Context":
        return Context(self._entries, length)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and self.messages() == other.messages()

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        listed = handler.generate_schema(list[Message])
        dump = core_schema.plain_serializer_function_ser_schema(cls.messages, return_schema=listed)
        return core_schema.no_info_after_validator_function(cls.of, listed, serialization=dump)


def _chain(digest: str, message: Message) -> str:
    """Fields are named one by one, so that adding one leaves stored digests true."""
    parts = [digest, message.role, message.text]
    if isinstance(message, AssistantMessage):
        parts += [part for call in message.calls for part in (call.id, call.name, call.arguments)]
    elif isinstance(message, ToolResult):
        parts += [message.call_id, message.status]
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()
