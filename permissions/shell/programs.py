"""What well-known programs do with their arguments, where that is to run something else."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from permissions.shell.words import ANYTHING, Command, Word


def _names(rows: str) -> frozenset[str]:
    return frozenset(rows.split())


KEYWORDS = _names("! { } coproc if then elif else fi while until do done case esac for function")
MOVERS = _names("cd pushd popd")
SHELLS = _names("sh bash rbash dash ash zsh ksh mksh fish csh tcsh su runuser script")
# These change what a later name means, or keep code to run later.
REDEFINERS = _names(
    "alias hash enable source . trap bind complete compgen fc let mapfile readarray"
)
# These take the names of variables, in which bash evaluates a subscript as code.
SETTERS = _names("declare typeset local export readonly unset read getopts wait set shopt")
SETTERS_WITH_V = _names("printf test [")
# These never run their arguments.
INERT = MOVERS | _names(
    """
    : true false echo printf test [ pwd ls cat head tail wc grep cut tr uniq diff cmp stat file du
    which type man basename dirname realpath mkdir rmdir touch rm cp mv chmod tee sleep date jq exit
    """
)
# These run the command that follows their options and this many operands.
WRAPPERS = {
    **dict.fromkeys(KEYWORDS | _names("builtin command exec time env sudo doas busybox xargs"), 0),
    **dict.fromkeys(_names("nice ionice nohup setsid stdbuf unshare strace ltrace watch"), 0),
    **dict.fromkeys(_names("timeout flock chroot chrt taskset"), 1),
}
_INTERPRETER = re.compile(r"(?:python|pypy|perl|ruby|node|deno|bun|php|lua|tclsh|pwsh)[\d.]*")
_RUNS_CODE = re.compile(
    r"(?:\w*PATH|\w*ENV|BASH\w*|PS\d|LD_\w+|DYLD_\w+|GIT_\w+|\w*OPTS"
    r"|OPTIND|S?RANDOM|SECONDS|HISTCMD)(?:\+?=|$)"  # bash evaluates what these numbers are set to
)
_FIND_ACTIONS = _names("-exec -execdir -ok -okdir")


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Unseen:
    why: str


Run = Command | Code | Unseen


def runs(command: Command) -> Iterator[Run]:
    """What a command starts in its turn."""
    program, arguments = command[0], command[1:]
    name = program.name
    if not program.known:
        yield Unseen("the name of a program is computed")
    elif name in WRAPPERS:
        yield from _wrapped(name, arguments)
    elif name in SHELLS:
        yield from _shell(arguments)
    elif name == "eval":
        yield _code([word for word in arguments if word.text != "--"])
    elif name == "find":
        yield from _found(arguments)
    elif name.startswith("git-"):
        yield (Word("git"), Word(name.removeprefix("git-")), *arguments)
    elif _hides_code(name, arguments):
        yield Unseen(f"{name} can run code that rules cannot read")
        if name == "trap":
            yield from (_code([word]) for word in arguments)


def sets_variables(command: Command) -> bool:
    name = command[0].name
    if name in SETTERS_WITH_V:
        options = command[1:2] if name == "printf" else command[1:]
        return any(not word.known or word.text.startswith("-v") for word in options)
    return name in SETTERS or name in REDEFINERS


def steers_programs(setting: Word) -> bool:
    """Whether NAME=value can change which code runs."""
    return bool(_RUNS_CODE.match(setting.text)) or "[" in setting.text


def _code(words: list[Word]) -> Code | Unseen:
    if all(word.known for word in words):
        return Code(" ".join(word.text for word in words))
    return Unseen("it runs code that is computed")


def _wrapped(name: str, arguments: Command) -> Iterator[Run]:
    """Any option may take a value, so the command may start at more than one word."""
    texts = [word.text for word in arguments]
    if name == "command" and texts[:1] in (["-v"], ["-V"]):
        return
    operands, may_be_value = WRAPPERS[name], False
    options = takewhile(lambda word: word.is_option, arguments)
    if name in ("sudo", "doas") and any(re.match(r"-\w*[is]|--(sh|lo)", o.text) for o in options):
        yield Unseen(f"{name} starts a shell")
    for index, word in enumerate(arguments):
        if name == "env" and re.match(r"-\w*S|--s", word.text):
            yield Unseen("env splits a command of its own")
            yield Code(" ".join(["env", re.sub(r"-\w*?S|--s[\w-]*=?", "", word.text, count=1)]))
        if not word.known or steers_programs(word):
            yield Unseen(f"what {name} would run depends on variables")
        if word.text.startswith("-") or "=" in word.text:
            may_be_value = word.is_option and word.text != "--"
            continue
        yield _fed(arguments[index:], texts[:index]) if name == "xargs" else arguments[index:]
        if name == "watch" or " " in word.text:
            yield _code([*arguments[index:]])
        if not may_be_value and (operands := operands - 1) < 0:
            return
        may_be_value = False


def _fed(command: Command, options: list[str]) -> Command:
    """xargs adds words from its input, or puts them in the place of a mark."""
    marks = [
        found[1] or (following if option.endswith("I") else "{}")
        for option, following in zip(options, [*options[1:], ""], strict=False)
        if (found := re.fullmatch(r"(?:-\w*?[IiJ]|--r[a-z]*=?)(.*)", option))
    ]
    return (*_filled(command, marks), ANYTHING)


def _filled(command: Command, marks: list[str]) -> Command:
    return tuple(
        Word(word.text, word.known and not any(mark in word.text for mark in marks))
        for word in command
    )


def _shell(arguments: Command) -> Iterator[Run]:
    texts = [word.text for word in arguments]
    if not (len(texts) > 1 and texts[0] == "-c" and not texts[1].startswith(("-", "+"))):
        yield Unseen("it starts a shell whose commands rules may not see")
    for index, text in enumerate(texts):
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", text):
            yield from [_code([one]) for one in arguments[index + 1 :] if not one.is_option][:1]


def _found(arguments: Command) -> Iterator[Run]:
    for index, word in enumerate(arguments):
        if not word.known:
            yield Unseen("what find would run depends on variables")
        elif word.text in _FIND_ACTIONS and (rest := arguments[index + 1 :]):
            yield _filled((rest[0], *takewhile(lambda one: one.text != ";", rest[1:])), ["{}"])


def _hides_code(name: str, arguments: Command) -> bool:
    texts = [word.text for word in arguments]
    if _INTERPRETER.fullmatch(name):  # a script or a module is a program like any other
        return not texts or not re.fullmatch(r"-m|--version|(?!-|/dev/|/proc/).*\.\w+", texts[0])
    if name in ("awk", "gawk", "mawk"):
        return any("system" in text or "|" in text for text in texts)
    if name == "git":
        return any(re.match(r"alias\.|--config-env|--exec-path", text.lower()) for text in texts)
    if name in REDEFINERS:
        return True
    return sets_variables((Word(name), *arguments)) and any(
        not word.known or steers_programs(word) or re.fullmatch(r"-\w*[in]\w*", word.text)
        for word in arguments
    )
