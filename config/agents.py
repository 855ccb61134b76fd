"""Each agent's settings, after inheritance."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from config.scopes import Scopes
from config.settings import AgentSettings, NamedAgentSettings
from config.tables import Reader


@dataclass(frozen=True, slots=True)
class Agents:
    tables: dict[str, dict[str, Any]]  # by name; "" is the default
    reader: Reader

    @classmethod
    def of(cls, scopes: Scopes) -> "Agents":
        """Each agent's whole table, and for each key in it the file that it came from."""
        tables, origins = {"": scopes.tables.get("agent", {})}, dict(scopes.reader.origins)
        for name, own in scopes.tables.get("agents", {}).items():
            # A locked key follows the system's file alone, so inheritance is no way round a lock.
            free, fixed = _inherited(scopes.tables, name), _inherited(scopes.system.tables, name)
            locked = {key for key in free | fixed if scopes.locks.hold(("agents", name, key))}
            tables[name] = {key: free[key] for key in free if key not in locked}
            tables[name] |= {key: fixed[key] for key in fixed if key in locked}
            for key in tables[name].keys() - own.keys():
                origin = scopes.system.path if key in locked else origins.get(f"agent.{key}")
                origins[f"agents.{name}.{key}"] = origin or origins[f"agents.{name}"]
        return cls(tables, replace(scopes.reader, origins=origins))

    def changed(self, name: str, table: dict[str, Any], path: Path) -> "Agents":
        origins = {f"{agent_key(name)}.{key}": path for key in table}
        reader = replace(self.reader, origins={**self.reader.origins, **origins})
        return Agents({**self.tables, name: self.tables[name] | table}, reader)

    def workspace(self, name: str) -> str:
        """Absolute, or empty for the default. No other key is read, so no other can fail."""
        table = {key: value for key, value in self.tables[name].items() if key == "workspace"}
        chosen = self.reader.read(AgentSettings, agent_key(name), table).workspace
        return chosen and str(self.reader.path(f"{agent_key(name)}.workspace", chosen))

    def settings(self, name: str) -> AgentSettings:
        key, table = agent_key(name), self.tables[name]
        if "${vault:" in str(table.get("instructions")):
            cause = "instructions are stored and sent to the model, so they cannot hold a secret."
            raise self.reader.error(f"{key}.instructions", cause)
        settings = self.reader.read(NamedAgentSettings if name else AgentSettings, key, table)
        return replace(settings, workspace=self.workspace(name))


def agent_key(name: str) -> str:
    return f"agents.{name}" if name else "agent"


def _inherited(tables: dict[str, Any], name: str) -> dict[str, Any]:
    """A named agent is like the default one, except where its own table says otherwise."""
    default, own = tables.get("agent", {}), tables.get("agents", {}).get(name, {})
    return {**default, **({"model": ""} if "provider" in own else {}), **own}
