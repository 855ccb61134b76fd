"""Finds the config files and makes one config of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from config.agents import Agents
from config.places import SYSTEM_FILE, Places
from config.projects import Project
from config.scopes import Scopes
from config.secrets import Secrets
from config.settings import AgentSettings, ApprovalSettings, RuleTable, StoreSettings
from config.tables import Reader
from config.vault import PASSPHRASE_VARIABLE, Vault


@dataclass(frozen=True, slots=True)
class Config:
    path: Path  # where the user's file is, or would be
    places: Places
    reader: Reader
    agents: dict[str, AgentSettings]  # by name; "" is the default
    approvals: ApprovalSettings
    store: StoreSettings
    providers: dict[str, Any]  # tables that their blocks read
    channels: dict[str, Any]
    people: dict[str, Any]
    audit: dict[str, Any]
    budgets: dict[str, Any]
    isolation: dict[str, Any]
    lend: dict[str, Any]
    tunnel: dict[str, Any]
    operations: dict[str, Any]
    hooks: dict[str, Any]  # by name, like the next
    schedules: dict[str, Any]
    rules: list[RuleTable]
    paths: tuple[Path, ...]  # every file that is or would be read, which tools must not touch

    @property
    def home(self) -> Path:
        return self.places.home

    @property
    def state(self) -> Path:
        return self.places.state

    def workspace(self, agent: AgentSettings) -> Path:
        return self.places.workspace(agent.workspace)

    def workspaces(self) -> set[Path]:
        """Raises SetupError if one would give an agent the gateway's own state."""
        workspaces = {self.workspace(agent) for agent in self.agents.values()}
        if any(workspace.is_relative_to(self.state) for workspace in workspaces):
            raise self.reader.error("agent.workspace", f"it may not be inside {self.state}.")
        return workspaces


def load(
    path: Path | None,
    environ: Mapping[str, str],
    secrets: Secrets,
    *,
    system: Path = SYSTEM_FILE,
    rule_kind: type | None = None,
) -> Config:
    """Read the system's file, then `path`, or with None the user's file and those of projects.

    `rule_kind` is the dataclass that rules will be read into. With it, an untrusted project's bad
    rule is found here and closes that project, where later it would stop the whole gateway.
    """
    places = Places.find(environ)
    scopes = read_scopes(path, environ, secrets, system)
    agents, rules = Agents.of(scopes), list(scopes.rules)
    projects = Project.all(agents, places)
    for project in () if path else projects:
        agents, added = project.apply(agents, scopes.locks, rule_kind)
        rules += added
    reader, tables = agents.reader, scopes.tables
    user = (path or places.user_file).absolute()
    own = (system, places.user_file, user, places.vault_key)
    return Config(
        user,
        places,
        reader,
        {name: agents.settings(name) for name in agents.tables},
        reader.read(ApprovalSettings, "approvals", tables.get("approvals", {})),
        reader.read(StoreSettings, "store", tables.get("store", {})),
        providers=tables.get("providers", {}),
        channels=tables.get("channels", {}),
        people=tables.get("people", {}),
        audit=tables.get("audit", {}),
        budgets=tables.get("budgets", {}),
        isolation=tables.get("isolation", {}),
        lend=tables.get("lend", {}),
        tunnel=tables.get("tunnel", {}),
        operations=tables.get("operations", {}),
        hooks=tables.get("hooks", {}),
        schedules=tables.get("schedules", {}),
        rules=rules,
        paths=tuple(dict.fromkeys([*own, *(one.path for one in projects)])),
    )


def read_scopes(
    path: Path | None, environ: Mapping[str, str], secrets: Secrets, system: Path
) -> Scopes:
    """All but the projects. No reference is looked up yet."""
    places = Places.find(environ)
    secrets.add(environ.get(PASSPHRASE_VARIABLE, ""))
    reader = Reader("", environ, secrets, Vault(places, environ))
    return Scopes.read(system, path or places.user_file, reader, required=path is not None)
