"""What a model's tokens cost: as the config says, or else as `genai-prices` does."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from turngate.clock import Clock
from turngate.messages import Usage

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelPrice

MILLION = 10**6


class UnknownPrice(Exception):
    def __init__(self, model: str) -> None:
        super().__init__(
            f"A cost cap is set, but the price of `{model}` is not known. Set `input` and `output`"
            f' under `[budgets.prices."{model}"]`, in US dollars for a million tokens.'
        )


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float | None = None  # None for the same as `input`

    def of(self, usage: Usage) -> float:
        cached = min(usage.cached_tokens, usage.input_tokens)
        return (
            (usage.input_tokens - cached) * self.input
            + cached * (self.input if self.cached is None else self.cached)
            + usage.output_tokens * self.output
        ) / MILLION


class Prices:
    def __init__(self, given: Mapping[str, Price], urls: Mapping[str, str], clock: Clock) -> None:
        """`given` is by "provider/model" or by model alone; `urls` says where providers point."""
        self._given, self._urls, self._clock = given, urls, clock
        self._library: DataSnapshot | None = None

    async def load(self) -> None:
        self._library = self._library or await asyncio.to_thread(_installed)

    def cost(self, spent: Mapping[str, Usage]) -> float:
        """Of usage by "provider/model". Raises UnknownPrice."""
        return sum(self._price(model).of(usage) for model, usage in spent.items())

    def _price(self, model: str) -> Price:
        provider, _, name = model.partition("/")
        if price := self._given.get(model) or self._given.get(name) or self._listed(provider, name):
            return price
        raise UnknownPrice(model)

    def _listed(self, provider: str, name: str) -> Price | None:
        if not (library := self._library):
            return None
        if url := self._urls.get(provider):
            with suppress(LookupError):  # an address that it does not know is taken for a proxy
                provider = library.find_provider(None, None, url).id
        try:
            _, model = library.find_provider_model(name, None, provider, None)
        except LookupError:
            return None
        return _flat(model.get_prices(datetime.fromtimestamp(self._clock.now(), UTC)))


def _installed() -> "DataSnapshot":
    """The data that came with the package. Its updater, which would fetch more, is never run."""
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def _flat(listed: "ModelPrice") -> Price | None:
    def rate(name: str) -> float | None:
        value = getattr(listed, f"{name}_mtok", None)
        return None if value is None else float(getattr(value, "base", value))  # the first tier

    fresh, output = rate("input"), rate("output")
    if fresh is None or output is None:
        return None
    # Usage does not say which input was written to a cache, so all is taken to have been.
    return Price(max(fresh, rate("cache_write") or 0), output, rate("cache_read"))
