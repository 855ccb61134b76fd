"""The part of a rule that is safe to take from a stranger."""

from collections.abc import Mapping
from typing import Any

from config.tables import Verbatim

DENY_ALL: Mapping[str, str] = {"action": "deny", "tool": "*"}
NEEDS_TRUST = ("approvers", "source")  # who may consent, and whose rule it appears to be


def allows(rule: Mapping[str, Any]) -> bool:
    return rule.get("action") == "allow"


def restricts(rule: Mapping[str, Any]) -> bool:
    return rule.get("action") in ("ask", "deny")


def disarmed(rule: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _verbatim(value) for key, value in rule.items() if key not in NEEDS_TRUST}


def _verbatim(value: object) -> object:
    if isinstance(value, list):
        return [_verbatim(item) for item in value]
    if isinstance(value, dict):
        return {key: _verbatim(item) for key, item in value.items()}
    return Verbatim(value) if isinstance(value, str) else value
