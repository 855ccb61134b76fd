"""One `[[rules]]` table. Whatever would mean less or more than it seems to is refused."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BeforeValidator

from permissions import paths
from permissions.shell import patterns
from turngate.events import Verdict

READERS = frozenset({"read", "grep", "glob", "send_file"})
WRITERS = frozenset({"write", "edit"})


def _listed(value: object) -> object:
    if value == []:
        raise ValueError("an empty list is ambiguous. Leave the key out to set no condition.")
    return [value] if isinstance(value, str) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]


def how_many(approvers: Collection[str]) -> float:
    """The most people that these names can stand for."""
    return len({*approvers}) if {"owners", "members"}.isdisjoint(approvers) else math.inf


@dataclass(frozen=True, slots=True)
class Rule:
    action: Verdict
    tool: str
    command: Texts = ()
    path: Texts = ()
    args: Mapping[str, str] = field(default_factory=dict)
    secrets: Texts = ()
    people: Texts = ()
    where: Texts = ()
    approvers: Texts = ()
    count: int = 1
    source: str = ""  # where it was written, for people to read

    def __post_init__(self) -> None:
        if problem := self._problem_with_scope() or self._problem_with_terms():
            raise ValueError(problem)
        for command in self.command:
            patterns.split(command)
        for path in self.path:
            paths.tidy(path)

    def _problem_with_scope(self) -> str:
        tool, names = self.tool.lower(), (*self.people, *self.where, *self.secrets, *self.approvers)
        is_file_tool = tool in READERS | WRITERS
        if not re.fullmatch(r"[^\s,|(){}]+", tool):
            return '`tool` must be one name or glob, such as "shell" or "*".'
        if not all(text.strip() for text in (*names, *self.path)):
            return "a name or a path is empty."
        if any("*" in name for name in names):
            return "`people`, `where`, `secrets` and `approvers` take names, not wildcards."
        if self.command and self.path:
            return "no call has both a `command` and a `path`. Write two rules."
        if self.command and is_file_tool:
            return f"{tool} runs no `command`. Use `path`."
        if self.path and tool == "shell":
            return '`path` cannot confine a shell. Use `command`, or restrict it with tool = "*".'
        if "command" in self.args and tool in ("shell", "*"):
            return "`args.command` would match one spelling only. Use `command`."
        if "path" in self.args and (is_file_tool or tool == "*"):
            return "`args.path` would match one spelling only. Use `path`."
        return ""

    def _problem_with_terms(self) -> str:
        if self.secrets and self.action != "allow":
            return "only an allow rule lends `secrets`."
        if (self.approvers or self.count != 1) and self.action != "ask":
            return "only an ask rule has `approvers` and a `count`."
        if self.count < 1:
            return "`count` must be at least 1."
        if self.approvers and self.count > how_many(self.approvers):
            return f"`count` is {self.count}, but fewer `approvers` are named."
        return ""
