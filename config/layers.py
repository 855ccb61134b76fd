"""What one file says, in a shape that can be compared with what another says."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from config.settings import RuleTable
from config.tables import Key, Reader

TABLES = (
    "agent",
    "approvals",
    "store",
    "audit",
    "budgets",
    "isolation",
    "lend",
    "tunnel",
    "operations",
)
NAMED_TABLES = ("agents", "providers", "channels", "people", "hooks", "schedules")
TOP_KEYS = (*TABLES, *NAMED_TABLES, "rules")
MAX_DEPTH = 16  # no setting lies nearly so deep


@dataclass(frozen=True, slots=True)
class Layer:
    path: Path
    tables: dict[str, Any]  # without the rules; the names of named tables are in lower case
    rules: list[RuleTable]

    @classmethod
    def of(cls, path: Path, top: dict[str, Any], reader: Reader) -> "Layer":
        reader = reader.within(path)
        for key, value in walk(top):
            if len(key) > MAX_DEPTH:
                raise reader.error(key[0], "its tables are nested too deeply.")
            if key[-1] == "locked" and not (len(key) > 1 and isinstance(value, dict)):
                cause = "only the system's file can lock keys, and only above the first table."
                raise reader.error(".".join(key), cause)
        reader.check_keys("", top, TOP_KEYS)
        tables = {key: reader.table(key, top[key]) for key in TABLES if key in top}
        tables |= {key: _named(reader, key, top[key]) for key in NAMED_TABLES if key in top}
        rules = _rules(reader, top.get("rules", []), None)
        for name, table in tables.get("agents", {}).items():
            rules += _rules(reader, table.pop("rules", []), name)
        return cls(path, tables, rules)


def walk(table: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Every key at every depth, each before those that it holds."""
    for name, value in table.items():
        yield (*above, name), value
        if isinstance(value, dict):
            yield from walk(value, (*above, name))


def merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are joined key by key. Any other value, a list too, is replaced whole."""
    result = dict(earlier)
    for name, value in later.items():
        both = isinstance(value, dict) and isinstance(result.get(name), dict)
        result[name] = merged(result[name], value) if both else value
    return result


def _named(reader: Reader, key: str, value: object) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for name, table in reader.table(key, value).items():
        if name.lower() in tables:
            raise reader.error(f"{key}.{name}", "this table stands twice.")
        if not re.fullmatch(r"[\w-]+", name):
            raise reader.error(f"{key}.{name}", "a name may hold letters, digits, - and _.")
        tables[name.lower()] = reader.table(f"{key}.{name}", table)
    return tables


def _rules(reader: Reader, value: object, agent: str | None) -> list[RuleTable]:
    key, owner = (f"agents.{agent}.rules", f" of agents.{agent}") if agent else ("rules", "")
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise reader.error(key, f"each rule is a table, begun by a line [[{key}]].")
    return [
        RuleTable(table, f"{reader.source}: rule {number}{owner}", agent)
        for number, table in enumerate(value, 1)
    ]
