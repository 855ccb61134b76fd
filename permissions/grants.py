"""Consent given ahead: what may be offered for a call, and so what a grant covers.

A grant covers a call only if that call would offer the very same grant. There is no second reading
of a pattern that could be wider than the first, and none that outlives a change to the table below.
"""

import re
from collections.abc import Sequence

from permissions.request import Facts
from permissions.shell.words import Command
from turngate.events import Grant

MAX_EXACT_CHARS = 300  # the whole command must fit on a card, beside its buttons

_GIT_VIEW = ("--output", "--ext-diff", "--no-index")
# Only these may take any further arguments, apart from the options listed, which run or overwrite
# what the prefix does not show. A program that is not here is offered as an exact command.
PREFIXES: dict[str, tuple[str, ...]] = {
    "git status": (),
    "git log": _GIT_VIEW,
    "git diff": _GIT_VIEW,
    "git show": _GIT_VIEW,
    "git rev-parse": (),
    "git ls-files": (),
    "ls": (),
    "pwd": (),
    "pytest": (
        *("-p", "-c", "-o", "-W", "--config-file", "--override-ini", "--pythonwarnings"),
        *("--basetemp", "--junitxml", "--junit-xml", "--log-file", "--debug", "--pastebin"),
        *("--pyargs", "--pdbcls", "--tx", "--cov-report", "--cov-config"),
    ),
}
_LEAVES = re.compile(r"(?:^-\w+|^|[=:])(?:/|\.\.(?:/|$))|^@")  # `@file` holds more arguments


def offer(facts: Facts, commands: Sequence[Command]) -> tuple[Grant, ...]:
    """The grants that together cover a call. Of a script, only `commands` need to be covered."""
    if facts.request.guest or facts.intent.secrets or facts.guarded:
        return ()
    if facts.intent.command:
        return _for_script(facts, commands)
    return _for_write(facts) if facts.intent.writes else ()


def missing(offered: Sequence[Grant], held: Sequence[Grant]) -> tuple[Grant, ...]:
    scopes = {_scope(grant) for grant in held}
    return tuple(grant for grant in offered if _scope(grant) not in scopes)


def _scope(grant: Grant) -> tuple[str, ...]:
    return grant.tool, grant.kind, grant.pattern, grant.workspace


def _grant(facts: Facts, kind: str, pattern: str, description: str) -> Grant:
    return Grant(facts.request.tool, kind, pattern, str(facts.root), description)


def _for_write(facts: Facts) -> tuple[Grant, ...]:
    tool, name = facts.request.tool, facts.target_names[-1]
    if not (folder := name.rpartition("/")[0]) or name.startswith("/"):
        return (_grant(facts, "file", name, f"{tool} the file {name}"),)
    scope = f"{tool} files directly in {folder}/, except credentials"
    return (_grant(facts, "folder", folder, scope),)


def _for_script(facts: Facts, commands: Sequence[Command]) -> tuple[Grant, ...]:
    script, code = facts.script, facts.intent.command.strip(" \t\n")
    if script.doubt or not facts.shell_paths_are_known:
        return ()
    if any(map(facts.is_guarded, facts.shell_paths)):
        return ()
    prefixes = [_prefix(command, facts) for command in commands]
    if prefixes and all(prefixes):
        return tuple(
            _grant(facts, "prefix", one, _describe(one)) for one in dict.fromkeys(prefixes)
        )
    if len(code) > MAX_EXACT_CHARS:
        return ()
    return (_grant(facts, "exact", code, f"exactly this command: {code}"),)


def _prefix(command: Command, facts: Facts) -> str:
    texts = [word.text for word in command]
    for prefix, barred in PREFIXES.items():
        words = prefix.split()
        if texts[: len(words)] == words:
            rest = texts[len(words) :]
            safe = all(_stays(text, facts) and not _is_among(text, barred) for text in rest)
            return prefix if safe else ""
    return ""


def _stays(text: str, facts: Facts) -> bool:
    """Whether an argument stays inside the workspace, also if it is a link."""
    return not _LEAVES.search(text) and all(
        path.is_relative_to(facts.root) for path in facts.meanings(text)
    )


def _is_among(text: str, options: Sequence[str]) -> bool:
    """A long option may be cut short, and a short one may stand in a group."""
    name = text.partition("=")[0]
    if name.startswith("--"):
        return name != "--" and any(option.startswith(name) for option in options)
    return name.startswith("-") and any(f"-{letter}" in options for letter in name[1:])


def _describe(prefix: str) -> str:
    barred = f", without {', '.join(PREFIXES[prefix])}" if PREFIXES[prefix] else ""
    return f"{prefix} … (any arguments inside the workspace{barred})"
