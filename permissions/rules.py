"""Whether a call may run, must ask, or is refused.

Deny beats ask beats allow. Where no rule speaks, plain reads are allowed and all else asks, and
only that last ask can be answered by a grant.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from permissions.grants import missing, offer
from permissions.matchers import Permission, Restriction
from permissions.matching import Match, fold
from permissions.paths import Anchors, spellings
from permissions.request import Facts, Request
from permissions.rule import Rule, how_many
from permissions.shell.words import Command
from turngate.events import Grant, Verdict

__all__ = ["Finding", "Request", "Rule", "Rulebook"]

MAX_NAMED_RULES = 3  # in one reason
CACHED_TOOLS = 256

Matcher = TypeVar("Matcher", Permission, Restriction)


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Verdict
    reason: str
    approvers: tuple[str, ...] = ()  # with none, anyone who may approve
    count: int = 1
    grants: tuple[Grant, ...] = ()  # to offer


class Rulebook:
    """Its methods touch the disk, and may run in several threads at once."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        rules = list(rules)
        self._permissions = [Permission(rule) for rule in rules if rule.action == "allow"]
        self._restrictions = [Restriction(rule) for rule in rules if rule.action != "allow"]
        self._anchors = Anchors(path for one in self._restrictions for path in one.rule.path)
        self._permissions_for = lru_cache(CACHED_TOOLS)(self._select_permissions)
        self._restrictions_for = lru_cache(CACHED_TOOLS)(self._select_restrictions)

    def decide(self, request: Request, grants: Sequence[Grant] = ()) -> Finding:
        facts = Facts(request, self._anchors)
        if restricted := self._restrict(facts):
            return restricted
        if request.intent.choices:
            return Finding("ask", "it is a question")
        permissions = self._permissions_for(request.tool)
        if request.intent.command and not facts.script.doubt:
            permissions = _about({command[0].text for command in facts.script.written}, permissions)
        permissions = [one for one in permissions if one.admits(facts)]
        allowing, uncovered = _cover(permissions, facts)
        if allowing and not uncovered:
            return Finding("allow", f"allowed by {_names(allowing)}")
        offered = offer(facts, uncovered or _written(facts))
        if offered and not missing(offered, grants):
            scopes = "; ".join(grant.description for grant in offered)
            return Finding("allow", f"allowed by a grant: {scopes}")
        verdict, reason = _default(facts, has_patterns=any(p.rule.command for p in permissions))
        return Finding(verdict, reason, grants=missing(offered, grants))

    def hides(self, request: Request) -> Callable[[Path], bool]:
        """Which resolved paths a call that was let into a folder must pass over.

        An ask rule that caught the folder itself has had its answer, and hides nothing.
        """
        facts = Facts(request, self._anchors)
        binding = [
            one
            for one in self._concerning(request)
            if one.rule.path and request.intent.reads and one.applies(facts)
            if one.rule.action == "deny" or not one.match(facts)
        ]
        if not binding:
            return lambda _: False

        def hidden(path: Path) -> bool:
            names = spellings([path], facts.root, facts.links)
            return any(one.catches(names) for one in binding)

        return hidden

    def _restrict(self, facts: Facts) -> Finding | None:
        sure: list[Rule] = []
        unsure: list[Rule] = []
        restrictions = self._concerning(facts.request)
        if restrictions and facts.intent.command and not facts.script.unseen:
            restrictions = _about({*facts.script.started, *facts.script.mentioned}, restrictions)
        for restriction in restrictions:
            if match := restriction.match(facts):
                (sure if match is Match.YES else unsure).append(restriction.rule)
        if denying := [rule for rule in sure if rule.action == "deny"]:
            return Finding("deny", f"denied by {_names(denying)}")
        reasons = [f"approval is required by {_names(sure)}"] if sure else []
        if unsure:
            why = facts.script.unseen or "its words leave that open"
            reasons.append(f"{_names(unsure)} may apply: {why}")
        return _ask(sure + unsure, "; ".join(reasons)) if reasons else None

    def _concerning(self, request: Request) -> list[Restriction]:
        intent = request.intent
        return self._restrictions_for(
            request.tool, bool(intent.reads), bool(intent.writes), bool(intent.command)
        )

    def _select_permissions(self, tool: str) -> list[Permission]:
        return [one for one in self._permissions if one.concerns(fold(tool))]

    def _select_restrictions(
        self, tool: str, reads: bool, writes: bool, runs: bool
    ) -> list[Restriction]:
        return [
            one
            for one in self._restrictions
            if one.concerns(fold(tool), reads=reads, writes=writes, runs=runs)
        ]


def _about(programs: set[str], matchers: list[Matcher]) -> list[Matcher]:
    """Most of a long rulebook is about other programs."""
    return [one for one in matchers if not (one.programs and programs.isdisjoint(one.programs))]


def _ask(rules: list[Rule], reason: str) -> Finding:
    """On terms that satisfy every one of the rules."""
    count = max(rule.count for rule in rules)
    if not (naming := [rule for rule in rules if rule.approvers]):
        return Finding("ask", reason, count=count)
    common = set.intersection(*(set(rule.approvers) for rule in naming))
    if how_many(common) < count:
        strict = [rule for rule in rules if rule.approvers or rule.count > 1]
        return Finding("deny", f"too few approvers are common to {_names(strict)}")
    return Finding("ask", reason, tuple(sorted(common, key=naming[0].approvers.index)), count)


def _written(facts: Facts) -> list[Command]:
    return facts.script.written if facts.intent.command else []


def _cover(permissions: list[Permission], facts: Facts) -> tuple[list[Rule], list[Command]]:
    """The rules that allow all or part of a call, and the commands that none of them covers."""
    if whole := [one.rule for one in permissions if not one.rule.command]:
        return whole[:1], []
    if not facts.intent.command or facts.script.doubt:
        return [], []
    allowing, uncovered = [], []
    script = facts.script
    patterns = [(pattern, one.rule) for one in permissions for pattern in one.commands]
    for command in script.written:
        if rule := next((by for pattern, by in patterns if pattern.covers(command, script)), None):
            allowing.append(rule)
        else:
            uncovered.append(command)
    return allowing, uncovered


def _default(facts: Facts, *, has_patterns: bool) -> tuple[Verdict, str]:
    intent = facts.intent
    if facts.request.guest:
        return "ask", "a guest asked for it"
    if intent.secrets:
        return "ask", "it borrows a secret"
    if intent.command and has_patterns and facts.script.doubt:
        return "ask", f"no rule can allow it: {facts.script.doubt}"
    if intent.reads is None:
        return "ask", "it may change things"
    if facts.guarded:
        return "ask", "it reads a file that may hold credentials"
    return "allow", "it only reads inside the workspace"


def _names(rules: list[Rule]) -> str:
    names = list(dict.fromkeys(rule.source or f"a rule for {rule.tool}" for rule in rules))
    more = len(names) - MAX_NAMED_RULES
    return ", ".join(names[:MAX_NAMED_RULES]) + (f" and {more} more" if more > 0 else "")
