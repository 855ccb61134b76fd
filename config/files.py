"""Finds and reads the config file."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_config_path, user_data_path

from config.secrets import Secrets
from config.settings import (
    AgentSettings,
    ApprovalSettings,
    NamedAgentSettings,
    RuleTable,
    StoreSettings,
)
from config.tables import Reader
from turngate.blocks import SetupError

MAX_BYTES = 2**20
RAW = ("audit", "budgets", "isolation", "lend")


@dataclass(frozen=True, slots=True)
class Config:
    path: Path  # where the file is, or would be
    home: Path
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
    rules: list[RuleTable]
    paths: tuple[Path, ...]  # every file that is or would be read, which tools must not touch

    @property
    def state(self) -> Path:
        return self.home / "state"

    def workspace(self, agent: AgentSettings) -> Path:
        """A relative path counts from the config file, wherever the gateway is started."""
        chosen = agent.workspace and self.path.parent / Path(agent.workspace).expanduser()
        return Path(chosen or self.home / "workspace").resolve()


def load(path: Path | None, environ: Mapping[str, str], secrets: Secrets) -> Config:
    """Read `path`, or with None the user's config file if there is one."""
    required, path = path is not None, path or user_config_path("turngate") / "config.toml"
    found = required or path.exists()
    reader = Reader(str(path) if found else "", environ, secrets)
    top = _parse(path) if found else {}
    reader.check_keys(
        "",
        top,
        ("agent", "agents", "approvals", "store", "providers", "channels", "people", "rules", *RAW),
    )
    home = Path(environ.get("TURNGATE_HOME") or user_data_path("turngate")).expanduser()
    return Config(
        path.absolute(),
        home.resolve(),
        reader,
        _agents(reader, top),
        reader.read(ApprovalSettings, "approvals", top.get("approvals", {})),
        reader.read(StoreSettings, "store", top.get("store", {})),
        _blocks(reader, "providers", top),
        _blocks(reader, "channels", top),
        _blocks(reader, "people", top),
        reader.table("audit", top.get("audit", {})),
        reader.table("budgets", top.get("budgets", {})),
        reader.table("isolation", top.get("isolation", {})),
        reader.table("lend", top.get("lend", {})),
        [RuleTable(rule, f"{path}: rule {n}") for n, rule in enumerate(top.get("rules", []), 1)],
        (path.absolute(),),
    )


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SetupError(f"{path}: a config file may hold 1 MiB at most.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path}: this is not UTF-8. Save it again in that encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(
            f"{path}: not valid TOML: {error}. Each line is key = value, with text in straight"
            ' "quotes".'
        ) from None


def _agents(reader: Reader, top: dict[str, Any]) -> dict[str, AgentSettings]:
    """A named agent is like the default one, except where its own table says otherwise."""
    default = top.get("agent", {})
    agents = {"": reader.read(AgentSettings, "agent", default)}
    for name, table in _blocks(reader, "agents", top).items():
        inherited = {**default, "model": ""} if "provider" in table else default
        agents[name] = reader.read(NamedAgentSettings, f"agents.{name}", inherited | table)
    return agents


def _blocks(reader: Reader, key: str, top: dict[str, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for name, table in reader.table(key, top.get(key, {})).items():
        if name.lower() in tables:
            raise reader.error(f"{key}.{name}", "this table stands twice.")
        if not re.fullmatch(r"[\w-]+", name):
            raise reader.error(f"{key}.{name}", "a name may hold letters, digits, - and _.")
        tables[name.lower()] = reader.table(f"{key}.{name}", table)
    return tables
