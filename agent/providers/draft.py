"""A reply, put together from the pieces of a stream."""

import codecs
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from turngate.messages import AssistantMessage, Reasoning, ToolCall, Usage
from turngate.providers import ModelReply, ProviderError

MAX_REPLY_CHARS = 2_000_000  # about four times what 128,000 tokens hold
MAX_PARTS = 1_000  # calls and blocks of reasoning in one reply

Stop = Literal["done", "length", "refusal"]

_Utf16Decoder = codecs.getincrementaldecoder("utf-16-le")


class Text:
    """JSON can split a surrogate pair between pieces, or leave half of one. This mends both."""

    def __init__(self, first: str = "") -> None:
        self._decoder = _Utf16Decoder("replace")
        self._pieces: list[str] = []
        self.add(first)

    def add(self, piece: str) -> str:
        """Returns the characters that `piece` completes."""
        whole = self._decoder.decode(piece.encode("utf-16-le", "surrogatepass"))
        if whole:
            self._pieces.append(whole)
        return whole

    def finish(self) -> str:
        return "".join(self._pieces) + self._decoder.decode(b"", final=True)


@dataclass(slots=True)
class _Thought:
    text: Text = field(default_factory=Text)
    signature: Text = field(default_factory=Text)


@dataclass(slots=True)
class _Call:
    id: str = ""
    name: str = ""
    arguments: Text = field(default_factory=Text)


class Draft(ABC):
    """Each dialect reads its own events, and says here what they add."""

    def __init__(self, provider: str = "") -> None:
        self.provider = provider  # to whom the reasoning may be sent back
        self.stop: Stop | None = None
        self.usage = Usage()
        self.ended = False  # the last event has been read
        self.size = 0  # of the content so far, which keep-alive events leave as it is
        self.deltas: list[tuple[Literal["text", "reasoning"], str]] = []  # not yet passed on
        self._text = Text()
        self._thoughts: defaultdict[int, _Thought] = defaultdict(_Thought)
        self._calls: defaultdict[int, _Call] = defaultdict(_Call)

    @abstractmethod
    def read(self, data: str) -> None:
        """Take in one event. Raises Failure if it reports an error."""

    def say(self, text: str) -> None:
        self._grow(text)
        if whole := self._text.add(text):
            self.deltas.append(("text", whole))

    def think(self, index: int, text: str = "", signature: str = "") -> None:
        thought = self._thoughts[index]
        self._grow(text + signature)
        thought.signature.add(signature)
        if whole := thought.text.add(text):
            self.deltas.append(("reasoning", whole))

    def call(self, index: int, call_id: str = "", name: str = "", arguments: str = "") -> None:
        call = self._calls[index]
        self._grow(call_id + name + arguments)
        call.id = call.id or Text(call_id).finish()
        call.name = call.name or Text(name).finish()
        call.arguments.add(arguments)

    def _grow(self, content: str) -> None:
        self.size += len(content)
        if self.size > MAX_REPLY_CHARS or len(self._calls) + len(self._thoughts) > MAX_PARTS:
            raise ProviderError(
                "The model's reply grew too large to keep. Ask for less at once.", "request"
            )

    def finish(self) -> ModelReply:
        calls = tuple(
            ToolCall(call.id, call.name, call.arguments.finish().strip() or "{}")
            for call in self._calls.values()
        )
        reasoning = tuple(
            Reasoning(thought.text.finish(), thought.signature.finish(), self.provider)
            for thought in self._thoughts.values()
        )
        message = AssistantMessage(self._text.finish(), calls, reasoning, self.stop or "done")
        return ModelReply(message, self.usage)


def tokens(count: int | None) -> int:
    """A count from a usage report, which may leave any of them out."""
    return max(0, int(count or 0))
