"""Caps, and what is counted against them. Pure logic."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from permissions.prices import Prices
from turngate.agents import Agent
from turngate.messages import AssistantMessage, Message, Usage, UserMessage

BYTES_PER_TOKEN = 4  # of UTF-8; the usual rule of thumb for English
MESSAGE_TOKENS = 4  # for its role and framing
TOOL_TOKENS = 150  # for a tool's description and schema
FILE_TOKENS = 1600  # about one full-size image

Spent = Mapping[str, Usage]  # by "provider/model"

UNITS = ("tokens", "cost")
SCOPES = {
    "turn": "This turn",
    "session": "This session",
    "person": "This person today",
    "day": "Everyone today",
}


@dataclass(frozen=True, slots=True)
class Overrun:
    scope: str  # one of SCOPES
    message: str


@dataclass(frozen=True, slots=True)
class Account:
    """Where one scope stands."""

    spent: Spent = field(default_factory=dict)
    extended: int = 0

    def __add__(self, other: "Account") -> "Account":
        spent = dict(self.spent)
        for model, usage in other.spent.items():
            spent[model] = spent.get(model, Usage()) + usage
        return Account(spent, self.extended + other.extended)


@dataclass(frozen=True, slots=True)
class Cap:
    scope: str
    unit: str  # one of UNITS
    allowance: float

    def overrun(self, account: Account, request: Spent, prices: Prices) -> Overrun | None:
        """None if the request fits. Raises UnknownPrice."""
        used, wanted = self._measure(account.spent, prices), self._measure(request, prices)
        if used + wanted <= self._limit(account):
            return None
        message = (
            f"{SCOPES[self.scope]} has used {self._against(used, account)}, and the next model"
            f" call needs about {self._amount(wanted)} more."
        )
        return Overrun(self.scope, message)

    def describe(self, account: Account, prices: Prices) -> str:
        """Raises UnknownPrice."""
        used = self._measure(account.spent, prices)
        return f"{SCOPES[self.scope]}: {self._against(used, account)}"

    def _limit(self, account: Account) -> float:
        return self.allowance * (1 + account.extended)

    def _measure(self, spent: Spent, prices: Prices) -> float:
        if self.unit == "cost":
            return prices.cost(spent)
        return sum(usage.input_tokens + usage.output_tokens for usage in spent.values())

    def _against(self, used: float, account: Account) -> str:
        unit = " tokens" if self.unit == "tokens" else ""
        return f"{self._amount(used)} of {self._amount(self._limit(account))}{unit}"

    def _amount(self, amount: float) -> str:
        if self.unit == "tokens":
            return f"{amount:,.0f}"
        return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


# Estimates, for a request that is yet to be sent and for replies that report no usage


def request_tokens(agent: Agent, messages: Iterable[Message]) -> int:
    preamble = _text_tokens(agent.instructions) + TOOL_TOKENS * len(agent.tools)
    return preamble + sum(map(message_tokens, messages))


def message_tokens(message: Message) -> int:
    texts, files = [message.text], 0
    if isinstance(message, AssistantMessage):
        texts += [call.name + call.arguments for call in message.calls]
        texts += [thought.text for thought in message.reasoning]
    elif isinstance(message, UserMessage):
        files = len(message.files)
    return MESSAGE_TOKENS + sum(map(_text_tokens, texts)) + files * FILE_TOKENS


def replies_usage(agent: Agent, messages: Sequence[Message], start: int) -> Usage:
    """Of the model calls behind the replies from `start` on."""
    usage, before = Usage(), request_tokens(agent, messages[:start])
    for message in messages[start:]:
        size = message_tokens(message)
        if isinstance(message, AssistantMessage):
            usage += Usage(before, size)
        before += size
    return usage


def or_estimate(reported: Usage, estimate: Usage) -> Usage:
    """No call is free of input or of output, so a count of zero is one that was not reported."""
    return Usage(
        reported.input_tokens or estimate.input_tokens,
        reported.output_tokens or estimate.output_tokens,
        reported.cached_tokens,
    )


def _text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)
