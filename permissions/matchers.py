"""Rules made ready to match. A permission must be sure; a restriction needs only to suspect."""

import json

from permissions.matching import Match, fold, wildcard
from permissions.paths import BroadPaths, NarrowPaths
from permissions.request import Facts, Request
from permissions.rule import READERS, WRITERS, Rule
from permissions.shell.patterns import Broad, Narrow, programs_of


def _addresses(rule: Rule, request: Request) -> bool:
    if rule.people and request.who.isdisjoint(rule.people):
        return False
    return not (rule.where and request.places.isdisjoint(rule.where))


def _values(facts: Facts, name: str) -> list[str]:
    value = facts.arguments.get(name, [])
    items = value if isinstance(value, list) else [value]
    return [item if isinstance(item, str) else json.dumps(item) for item in items]


class Permission:
    """An allow rule."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self._tool = wildcard(fold(rule.tool))
        self.commands = [Narrow(pattern) for pattern in rule.command]
        self.programs = programs_of(self.commands)
        self._paths = NarrowPaths(rule.path) if rule.path else None
        self._args = {name: wildcard(glob) for name, glob in rule.args.items()}

    def concerns(self, tool: str) -> bool:
        return self._tool.match(tool) is not None

    def admits(self, facts: Facts) -> bool:
        """Whether all but its `command` holds."""
        rule, request = self.rule, facts.request
        if not _addresses(rule, request) or (request.guest and not rule.people):
            return False
        if facts.intent.secrets and not set(facts.intent.secrets).issubset(rule.secrets):
            return False
        for name, glob in self._args.items():
            if not ((values := _values(facts, name)) and all(map(glob.match, values))):
                return False
        if self._paths is None:
            return not facts.guarded
        if facts.guarded:
            return self._paths.spells_out(facts.target_names)
        return self._paths.covers(facts.target_names, folder=facts.target_is_folder)


class Restriction:
    """An ask or deny rule."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self._tool = wildcard(fold(rule.tool))
        self._commands = [Broad(pattern) for pattern in rule.command]
        self.programs = programs_of(() if rule.path else self._commands)
        self._paths = BroadPaths(rule.path) if rule.path else None
        self._args = {name: wildcard(fold(glob)) for name, glob in rule.args.items()}
        # A path that is closed to one tool is closed to all that do the same.
        self._reads = bool(rule.path) and any(map(self._tool.match, READERS))
        self._writes = bool(rule.path) and any(map(self._tool.match, WRITERS))

    def concerns(self, tool: str, *, reads: bool, writes: bool, runs: bool) -> bool:
        return (
            self._tool.match(tool) is not None
            or (self._reads and (reads or runs or tool in READERS))
            or (self._writes and (writes or runs))
        )

    def applies(self, facts: Facts) -> bool:
        """Whether all but its `command` and `path` holds."""
        for name, glob in self._args.items():
            if not any(glob.match(fold(value)) for value in _values(facts, name)):
                return False
        return _addresses(self.rule, facts.request)

    def match(self, facts: Facts) -> Match:
        if self._paths:
            found = self._match_paths(facts)
        elif not self._commands:
            found = Match.YES
        elif facts.intent.command:
            found = Match.NO
            for pattern in self._commands:
                if (caught := pattern.catches(facts.script)) > found:
                    found = caught
        else:
            return Match.NO
        return found if found and self.applies(facts) else Match.NO

    def catches(self, spellings: str) -> bool:
        return self._paths is not None and self._paths.catches(spellings)

    def _match_paths(self, facts: Facts) -> Match:
        caught = self.catches(facts.spellings)
        if not facts.intent.command:
            return Match.YES if caught else Match.NO
        if caught and self._tool.match(fold(facts.request.tool)):
            return Match.YES
        return Match.MAYBE if caught or not facts.shell_paths_are_known else Match.NO
