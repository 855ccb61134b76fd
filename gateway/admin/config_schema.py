"""A JSON Schema for editors, made from the dataclasses that the config is read into."""

from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter

from config import settings
from gateway.audit import AuditSettings
from gateway.hooks.settings import HookSettings
from gateway.isolation import IsolationSettings
from gateway.lending import Loan
from gateway.operations.settings import OperationsSettings
from gateway.registry import BUILT_IN, FLOORS, Registry
from gateway.schedules.settings import ScheduleSettings
from gateway.setup import PersonSettings
from gateway.spending.settings import BudgetSettings, PriceSettings
from gateway.tunnel import TunnelSettings
from permissions.rules import Rule

Json = dict[str, Any]

ITEM = {"type": ["string", "integer"]}
ONE_OR_MANY = {"type": ["array", "string", "integer"], "items": ITEM}


def schema() -> Json:
    rules = {"type": "array", "items": _table(Rule)}
    isolators = {name: _table(kind) for name, kind in _blocks("isolator").items()}
    providers = {name: _table(kind) for name, kind in _blocks("provider").items()}
    by_tool = _named(_table(IsolationSettings, **isolators))
    tables = {
        "agent": _table(settings.AgentSettings),
        "agents": _named(_table(settings.NamedAgentSettings, rules=rules)),
        "approvals": _table(settings.ApprovalSettings),
        "audit": _table(AuditSettings, otlp=_table(_blocks("audit_sink")["otlp"])),
        "budgets": _table(BudgetSettings, prices=_named(_table(PriceSettings))),
        "channels": _channels(),
        "hooks": _named(_table(HookSettings)),
        "isolation": _table(IsolationSettings, tools=by_tool, **isolators),
        "lend": _named({"anyOf": [{"type": "string"}, _table(Loan)]}),
        "locked": ONE_OR_MANY,
        "operations": _table(OperationsSettings),
        "people": _named(_table(PersonSettings)),
        "providers": _named({"type": "object"}, **providers),
        "rules": rules,
        "schedules": _named(_table(ScheduleSettings, **{"as": {"type": "string"}})),
        "store": _table(settings.StoreSettings),
        "tunnel": {
            "anyOf": [_table(TunnelSettings, k) for k in _blocks("tunnel_provider").values()]
        },
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "turngate's config",
        **_table(**tables),
    }


def _channels() -> Json:
    tables = {
        name: _table(kind) if name == FLOORS["channel"] else _table(kind, settings.ChatSettings)
        for name, kind in _blocks("channel").items()
    }
    return _named({"anyOf": [*tables.values()]}, **tables)


def _blocks(kind: str) -> dict[str, type]:
    return {name: Registry().block(kind, name).settings for name in BUILT_IN[kind][1].split()}


def _named(each: Json, /, **known: Json) -> Json:
    return {"type": "object", "properties": known, "additionalProperties": each}


def _table(*kinds: type, **others: Json) -> Json:
    """No key is required: another file or a variable may give it."""
    properties: Json = {}
    for kind in kinds:
        described = TypeAdapter(kind).json_schema()["properties"]
        for field in fields(kind):
            one = {key: value for key, value in described[field.name].items() if key != "title"}
            if one.get("items") == {"type": "string"}:  # ids may be numbers, and may stand alone
                one |= ONE_OR_MANY
            if variable := field.metadata.get("env"):
                one["description"] = f"If left out, the variable {variable}."
            properties[field.name] = one
    return {"type": "object", "properties": properties | others, "additionalProperties": False}
