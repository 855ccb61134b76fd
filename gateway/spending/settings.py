"""Reads `[budgets]`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from config.files import Config
from config.settings import Count
from permissions.budgets import SCOPES, UNITS, Cap
from permissions.prices import Price, Prices
from turngate.clock import Clock

KNOWN_PROVIDERS = ("anthropic", "openai")  # they work with no table in the config

Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True, slots=True)
class BudgetSettings:
    turn_tokens: Count | None = None
    session_tokens: Count | None = None
    person_tokens: Count | None = None
    day_tokens: Count | None = None
    turn_cost: Dollars | None = None
    session_cost: Dollars | None = None
    person_cost: Dollars | None = None
    day_cost: Dollars | None = None


@dataclass(frozen=True, slots=True)
class PriceSettings:
    input: Rate | None = None
    output: Rate | None = None
    cached: Rate | None = None


def caps(config: Config) -> list[Cap]:
    settings = config.reader.read(BudgetSettings, "budgets", config.budgets, ["prices"])
    return [
        Cap(scope, unit, allowance)
        for scope in SCOPES
        for unit in UNITS
        if (allowance := getattr(settings, f"{scope}_{unit}"))
    ]


def prices(config: Config, clock: Clock) -> Prices:
    reader, given = config.reader, {}
    for model, table in reader.table("budgets.prices", config.budgets.get("prices", {})).items():
        key = f'budgets.prices."{model}"'
        rates = reader.read(PriceSettings, key, table)
        if rates.input is None or rates.output is None:
            raise reader.error(key, "set both input and output, in dollars for a million tokens.")
        given[model] = Price(rates.input, rates.output, rates.cached)
    providers = {*config.providers, *KNOWN_PROVIDERS}
    return Prices(given, {name: _base_url(config, name) for name in providers}, clock)


def _base_url(config: Config, provider: str) -> str:
    """Where a provider points says whose prices apply, as with OpenRouter through `openai`."""
    reader = config.reader
    if url := config.providers.get(provider, {}).get("base_url"):
        return str(reader.expand(f"providers.{provider}.base_url", url))
    return reader.environ.get(f"{provider.upper()}_BASE_URL", "")
