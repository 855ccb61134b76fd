"""The keys that the system's file keeps to itself."""

from dataclasses import dataclass, fields
from pathlib import Path

from config.layers import NAMED_TABLES, TOP_KEYS, Layer, walk
from config.settings import (
    AgentSettings,
    ApprovalSettings,
    NamedAgentSettings,
    StoreSettings,
    listed,
)
from config.spelling import suggest
from config.tables import Key, Reader
from turngate.blocks import SetupError

SETTINGS = {
    "agent": AgentSettings,
    "agents": NamedAgentSettings,
    "approvals": ApprovalSettings,
    "store": StoreSettings,
}


@dataclass(frozen=True, slots=True)
class Locks:
    path: Path
    keys: tuple[Key, ...]

    @classmethod
    def of(cls, path: Path, value: object, reader: Reader) -> "Locks":
        reader, names = reader.within(path), listed(value)
        if not all(isinstance(name, str) for name in names):
            raise reader.error("locked", 'this must be a list of keys, such as ["agent.provider"].')
        keys = tuple(tuple(part.strip() for part in str(name).lower().split(".")) for name in names)
        for key in keys:
            if mistake := _mistake(key):
                raise reader.error("locked", f'"{".".join(key)}" is not a key. {mistake}')
        return cls(path, keys)

    def hold(self, key: Key, *, whole: bool = False) -> bool:
        """With `whole`, the key is given a plain value, which would replace all that it holds."""
        key = tuple(part.lower() for part in key)
        spellings = [key]
        if key[0] == "agents" and len(key) > 2:
            spellings.append(("rules",) if key[2] == "rules" else ("agent", *key[2:]))
        return any(
            one[: len(lock)] == lock or (whole and lock[: len(one)] == one)
            for lock in self.keys
            for one in spellings
        )

    def check(self, layer: Layer) -> None:
        """An empty table counts as set, since naming a channel is enough to start it."""
        settings = [(key, value) for key, value in walk(layer.tables) if not _has_keys(value)]
        for rule in layer.rules:
            settings.append((("agents", rule.agent, "rules") if rule.agent else ("rules",), rule))
        for key, value in settings:
            if self.hold(key, whole=not isinstance(value, dict)):
                raise SetupError(
                    f"{layer.path}: {'.'.join(key)}: {self.path} locks this. Remove it here, or ask"
                    " whoever keeps that file."
                )


def _has_keys(value: object) -> bool:
    return isinstance(value, dict) and bool(value)


def _mistake(key: Key) -> str:
    """A lock on a misspelt key would hold nothing, and nobody would know."""
    if key[0] not in TOP_KEYS:
        return suggest(key[0], TOP_KEYS)
    if "" in key or "*" in key:
        return "To lock all of a table, name only the table."
    inner = key[2:] if key[0] in NAMED_TABLES else key[1:]
    if inner and key[0] in SETTINGS:
        known = [setting.name for setting in fields(SETTINGS[key[0]])]
        known += ["rules"] if key[0] == "agents" else []
        return "" if inner[0] in known else suggest(inner[0], known)
    return ""
