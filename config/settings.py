"""The tables that the gateway itself reads. Each block declares its own."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

Name = Annotated[str, BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)]
Count = Annotated[int, Field(gt=0)]

CROWD = re.compile(r"\b(role|group) *: *", re.IGNORECASE)  # a Discord role or a Slack user group


def listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _ids(value: object) -> list[str]:
    items = listed(value)
    if not all(type(item) in (str, int) for item in items):
        raise ValueError('this must be a list of user ids, such as ["1001", "1002"].')
    text = CROWD.sub(lambda found: f"{found[1].lower()}:", " , ".join(map(str, items)))
    ids = text.replace(",", " ").split()
    if any(CROWD.sub("", one) in ("", "*") for one in ids if one != "*"):
        raise ValueError('a role or group needs its id, as in "role:1234" or "group:S0123".')
    if any(CROWD.sub("", one).startswith(("@", "<")) for one in ids):
        raise ValueError("use ids, since names can change hands. The log shows a stranger's id.")
    return ids


def _named_ids(value: object) -> list[str]:
    if "*" in (ids := _ids(value)):
        raise ValueError('"*" would let anyone approve commands. Only `guests` accepts it.')
    return ids


@dataclass(frozen=True, slots=True)
class AgentSettings:
    provider: Name = ""
    model: str = ""
    mode: Name = "default"
    instructions: str = ""
    workspace: str = ""
    tools: tuple[Name, ...] = (
        "shell",
        "read",
        "write",
        "edit",
        "glob",
        "grep",
        "send_file",
        "ask_user",
        "schedule",
    )
    max_steps: Count = 50
    max_output_tokens: Count | None = None


@dataclass(frozen=True, slots=True)
class NamedAgentSettings(AgentSettings):
    where: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()  # "channel" or "channel/id"


@dataclass(frozen=True, slots=True)
class ApprovalSettings:
    expire_hours: Annotated[float, Field(gt=0, le=24 * 365)] = 72
    notify: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    notify_after_minutes: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    remind: bool = True

    @property
    def seconds(self) -> float:
        return self.expire_hours * 3600


@dataclass(frozen=True, slots=True)
class StoreSettings:
    kind: Name = "sqlite"


@dataclass(frozen=True, slots=True)
class ChatSettings:
    """What every chat channel's table may hold."""

    platform: Name = ""  # where the table's name is not the platform's, as for a second account
    owners: Annotated[frozenset[str], BeforeValidator(_named_ids)] = frozenset()
    allow: Annotated[frozenset[str], BeforeValidator(_named_ids)] = frozenset()
    guests: Annotated[frozenset[str], BeforeValidator(_ids)] = frozenset()
    pace: bool = True
    pairing: bool = True


@dataclass(frozen=True, slots=True)
class RuleTable:
    """A rule as it was written. The permissions package gives it meaning."""

    table: dict[str, Any]
    source: str  # such as "/path/config.toml: rule 3"
    agent: str | None = None  # the one that it binds; "" is the default, and None is all
    untrusted: Path | None = None  # the project's file, if nobody has vouched for it
