"""A workspace's own file. It may be a stranger's, so until it is trusted it can only restrict."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from config import documents, private, restrictions
from config.agents import Agents
from config.layers import Layer
from config.locks import Locks
from config.places import PROJECT_FILE, Places
from config.settings import RuleTable
from config.trust import Trust
from turngate.blocks import SetupError

AGENT_KEYS = ("model", "instructions", "tools", "max_steps", "max_output_tokens")
MAX_BYTES = 2**18
MAX_DOTS = 200  # in one line; the memory that tomllib needs grows with the square of a key's parts
MAX_WARNING = 500  # characters that the file has a say in

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Project:
    path: Path
    agents: tuple[str, ...]  # those that work in it
    trust: Trust

    @classmethod
    def at(cls, folder: Path, agents: Agents, places: Places) -> "Project":
        names = (one for one in agents.tables if places.workspace(agents.workspace(one)) == folder)
        return cls(folder / PROJECT_FILE, tuple(names), Trust(places.state, folder))

    @classmethod
    def all(cls, agents: Agents, places: Places) -> list["Project"]:
        folders = dict.fromkeys(places.workspace(agents.workspace(one)) for one in agents.tables)
        return [cls.at(folder, agents, places) for folder in folders]

    def content(self) -> bytes | None:
        with private.explained(self.path):
            if (self.path.is_symlink() or self.path.exists()) and not self.path.is_file():
                raise SetupError(f"{self.path}: this is not a regular file.")  # a pipe would hang
        return documents.read(self.path, MAX_BYTES)

    def apply(
        self, agents: Agents, locks: Locks, rule_kind: type | None
    ) -> tuple[Agents, list[RuleTable]]:
        """The agents as the file leaves them, and the rules that it adds."""
        try:
            if (content := self.content()) is None:
                return agents, []
            if not self.trust.covers(content):
                return agents, self._bound(self._as_untrusted(content, agents, rule_kind))
        except (SetupError, RecursionError) as error:
            return agents, self._bound([closing_rule(self.path, error)])
        agents, rules = self.as_trusted(content, agents, locks)
        return agents, self._bound(rules)

    def as_trusted(
        self, content: bytes, agents: Agents, locks: Locks
    ) -> tuple[Agents, list[RuleTable]]:
        layer, reader = self._layer(content, agents), agents.reader.within(self.path)
        table = layer.tables.get("agent", {})
        for key in _settings(layer):
            if key not in [f"agent.{one}" for one in AGENT_KEYS]:
                own = ", ".join(AGENT_KEYS)
                raise reader.error(key, f"a project may set only rules and its agent's {own}.")
        Agents({"": table}, reader).settings("")  # even if no agent works here yet
        widening = [rule for rule in layer.rules if not restrictions.restricts(rule.table)]
        locks.check(replace(layer, tables={"agent": table} if table else {}, rules=widening))
        for name in self.agents:
            if name and table:
                locks.check(Layer(self.path, {"agents": {name: table}}, []))
            agents = agents.changed(name, table, self.path)
        return agents, layer.rules

    def _as_untrusted(
        self, content: bytes, agents: Agents, rule_kind: type | None
    ) -> list[RuleTable]:
        layer = self._layer(content, agents)
        rules, ignored = [], _settings(layer)
        for number, rule in enumerate(layer.rules, 1):
            if restrictions.allows(rule.table):
                ignored.append(f"rule {number}")
                continue
            if not restrictions.restricts(rule.table):
                raise SetupError(f'{rule.source}: `action` must be "allow", "ask" or "deny".')
            kept = replace(rule, table=restrictions.disarmed(rule.table), untrusted=self.path)
            rules.append(kept)
            ignored += [f"{key} in rule {number}" for key in rule.table if key not in kept.table]
            if rule_kind:
                agents.reader.rule(rule_kind, kept)
        if ignored:
            log.warning(
                "%s is not trusted, so these are ignored: %s. To use them: turngate trust %s",
                self.path,
                _tame(", ".join(ignored)),
                self.path.parent.parent,
            )
        return rules

    def _layer(self, content: bytes, agents: Agents) -> Layer:
        if any(line.count(b".") > MAX_DOTS for line in content.split(b"\n")):
            raise SetupError(f"{self.path}: a line may hold {MAX_DOTS} dots at most. Break it up.")
        layer = Layer.of(self.path, documents.parse(self.path, content), agents.reader)
        if "rules" in layer.tables.get("agent", {}) or any(rule.agent for rule in layer.rules):
            raise SetupError(f"{self.path}: begin each of a project's rules with [[rules]].")
        return layer

    def _bound(self, rules: list[RuleTable]) -> list[RuleTable]:
        return [replace(rule, agent=name) for name in self.agents for rule in rules]


def closing_rule(path: Path, error: Exception, agent: str | None = None) -> RuleTable:
    """Stands in for what an untrusted file meant to deny, which its mistake leaves unknown."""
    cause = _tame(str(error).removeprefix(f"{path}: "))
    log.error("%s is broken, so its agents may use no tool: %s", path, cause)
    return RuleTable(dict(restrictions.DENY_ALL), f"{path}, which is broken", agent)


def _settings(layer: Layer) -> list[str]:
    """What the file sets besides rules."""
    others = [name for name in layer.tables if name != "agent"]
    return [*(f"agent.{key}" for key in layer.tables.get("agent", {})), *others]


def _tame(said: str) -> str:
    """One short line with no control characters."""
    return repr(said[:MAX_WARNING])[1:-1]
