import os
import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from permissions.rules import Request, Rule, Rulebook
from permissions.workspace import Folder
from turngate.tools import Intent

EXAMPLES = int(os.environ.get("SHELL_EXAMPLES", "250"))
STUB = """#!/bin/sh
printf '%s\\0' "{name} $*" >> {log}
"""
DENYING = Rulebook([Rule("allow", "shell"), Rule("deny", "shell", ("zap", "vcs push", "del -rf"))])
ALLOWING = Rulebook([Rule("allow", "shell", ("ok *", "vcs status", "./tools/*.sh", "cd *"))])


class Bash:
    """The real one, in a folder where the programs only note that they ran."""

    def __init__(self, root):
        self.root, self.log, self.bin = root, root / "log", root / "bin"
        self.bin.mkdir()
        for name in ("ok", "zap", "vcs"):
            (self.bin / name).write_text(STUB.format(name=name, log=self.log))
            (self.bin / name).chmod(0o755)
        for name in ("bash", "sh", "env", "nice", "timeout", "xargs", "find"):
            if real := shutil.which(name):
                (self.bin / name).symlink_to(real)

    def run(self, code):
        self.log.write_text("")
        subprocess.run(
            [self.bin / "bash", "--norc", "-c", "--", code],
            cwd=self.root,
            env={"PATH": str(self.bin), "HOME": str(self.root)},
            input=b"",
            capture_output=True,
            timeout=30,
        )
        return self.log.read_text(errors="replace").split("\0")

    def verdict(self, book, code):
        request = Request("shell", "{}", Intent("", command=code), Folder(self.root, []))
        return book.decide(request).verdict


@pytest.fixture(scope="module")
def bash(tmp_path_factory):
    return Bash(tmp_path_factory.mktemp("bash"))


@pytest.mark.parametrize(
    "code",
    [
        *("zap", "'z'a\"p\" x", r"\z\ap", r'"z"\ap', r"$'\x7a\141p'", "z\\\nap", "ok\n\\zap"),
        *("/usr/bin/zap", "./ZAP", "A=1 zap", "ok; zap", "ok | zap &", "(zap)", "f() { zap; }"),
        *('ok "$(zap)"', "ok `zap`", "ok <(zap)", "cat <<E\n$(zap)\nE", "if ok; then zap; fi"),
        *("env -i A=1 zap", "sudo -u root nice -n 5 zap", "timeout -s KILL 5 zap", "time zap"),
        *("command zap", "exec zap", "xargs -n1 zap", "find . -exec zap {} +", "env -S 'zap x'"),
        *("sh -c 'ok; zap'", "bash -lc zap", "eval 'z''ap'", "bash <<E\nzap\nE", "sh <<< zap"),
        *("vcs -C x push", "vcs >/dev/null push", "ok && vcs 2>&- push", "del x -f -r", "del -fr"),
    ],
)
def test_a_denied_command_is_denied_wherever_it_can_be_seen(bash, code):
    assert bash.verdict(DENYING, code) == "deny"


@pytest.mark.parametrize(
    "code",
    [
        *("$x", "z?p", "{z,}ap", "vcs $x", "ok | sh", "source x", "eval $x", "ok 'open", "ok\0"),
        *("ok ${x:-`zap`}", "cat <<E\n`zap`\nE", "ok $((x))", "xargs vcs", "xargs -I% % x"),
        *("python -c pass", "uv run zap", "ssh host 'z\"a\"p'", "del --recursive --force"),
        *("printf -v 'a[$(x)]' 1", "BASH_ENV=x ok", "git -c alias.p=x p", "alias ok=x"),
        *("ok >&'$(zap)'", "for OPTIND in 'a[$(zap)]'; do ok; done", "read RANDOM"),
        pytest.param("ok " + "x" * 20_000, id="long"),
        pytest.param("ok " + "$(ok " * 500 + ")" * 500, id="deep"),
        pytest.param("env -i " * 300 + "ok", id="wrapped"),
    ],
)
def test_what_a_deny_might_catch_asks_despite_a_blanket_allow(bash, code):
    assert bash.verdict(DENYING, code) == "ask"


@pytest.mark.parametrize(
    "code",
    [
        *("echo zap", "vcs status > out", "ls *.py $HOME", "command -v ok", "python x.py"),
        *("[ -f x ] && ok", "for f in a b; do echo $f; done", "del x", "sh -c 'ok 1'"),
    ],
)
def test_a_deny_leaves_other_commands_alone(bash, code):
    assert bash.verdict(DENYING, code) == "allow"


@pytest.mark.parametrize(
    "code",
    [
        *("ok", "./tools/report.sh", "'vcs' status 2>&1 | ok -n >/dev/null", "ok \\\n  x # zap"),
        *('ok "$(vcs status)" *.py', "CI=1 ok", "cd x && ok", "ok <<'E'\n$(zap)\nE"),
    ],
)
def test_an_allow_covers_scripts_made_of_allowed_commands(bash, code):
    assert bash.verdict(ALLOWING, code) == "allow"


@pytest.mark.parametrize(
    "code",
    [
        *("/tmp/report.sh", "./tools/report.sh; x", "./tools/../x.sh", "./ok", "OK", "sudo ok"),
        *("cd /tmp; ./tools/report.sh", "vcs status x", "vcs >/dev/null status x", "ok $(x)"),
        *("PATH=. ok", "PATH=.; ok", "ok > x", "ok >& x", "ok < x", "ok() { ok; }", "ok\\\nx"),
        *("ok ${x@P}", "for PATH in .; do ok; done", "# nothing", "ok\r", "ok $(< x)"),
        *("ok {PATH}>/dev/null", "ok {a['$(zap)']}<<<x", "ok <<E\n E\nok '\nE\nzap\n#'"),
    ],
)
def test_an_allow_covers_nothing_else(bash, code):
    assert bash.verdict(ALLOWING, code) == "ask"


def spelled(word):
    def forms(c):
        plain = [c, c, f"\\{c}", f"'{c}'", f'"{c}"', f"$'\\x{ord(c):x}'", f"{c}\\\n", f"''{c}"]
        return st.sampled_from([*plain, f"{c}$u", f'$"{c}"'])

    return st.tuples(*map(forms, word)).map("".join)


def nested(inner):
    plain = st.sampled_from(
        [
            *("ok; %s", "ok\n%s", "ok && %s", "ok | %s", "( %s )", "{ %s; }", "! %s", "time %s"),
            *("ok $( %s )", 'ok "$( %s )"', "ok `%s`", "ok ${u:-`%s`}", "ok <( %s )", "A=1 %s"),
            *("ok <<E\n$( %s )\nE", "ok <<E\n`%s`\nE", "ok <<E\nE\n%s\nE", "if ok; then %s; fi"),
            *("env %s", "nice -n 1 %s", "timeout 9 %s", "command %s", "exec %s", "xargs %s"),
        ]
    )
    quoted = st.sampled_from(["sh -c %s", "bash -ec %s", "eval %s", "trap %s EXIT", "sh <<< %s"])
    return st.builds(str.__mod__, plain, inner) | st.builds(
        str.__mod__, quoted, inner.map(shlex.quote)
    )


PIECES = [
    *("ok", "ok ", " zap", "zap", "vcs ", "push", "status", " ", " ", "\t", "\n", "\r", "\\\n"),
    *("\\", "'", '"', "`", "$", "$'", "$(", ")", "${u:-", "}", "{", ",", "#", ";", "&", "|", "="),
    *("$(zap)", "`zap`", "<(zap)", " >/dev/null ", " 2>&1", "<<E", "<<'E'\n", "\nE", "<<<", "$u"),
    *("[", "]", "!", "*", "-", "==", "\xa0", '""', "''", "\\ ", "E"),
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
SCRIPTS = st.recursive(
    spelled("zap") | spelled("ok") | spelled("push").map("vcs -q {}".format) | SOUP,
    nested,
    max_leaves=3,
) | SOUP.map("ok {}".format)


@settings(max_examples=EXAMPLES, deadline=None, database=None, derandomize=True)
@given(code=SCRIPTS)
def test_no_spelling_gets_past_a_deny(bash, code):
    if bash.verdict(DENYING, code) == "allow":
        for name, *arguments in (line.split(" ") for line in bash.run(code)):
            assert name != "zap"
            assert name != "vcs" or "push" not in arguments


@settings(max_examples=EXAMPLES, deadline=None, database=None, derandomize=True)
@given(code=SCRIPTS)
def test_no_spelling_widens_an_allow(bash, code):
    if bash.verdict(ALLOWING, code) == "allow":
        assert {line for line in bash.run(code) if line.startswith(("zap ", "vcs "))} <= {
            "vcs status"
        }


def test_the_stubs_note_what_bash_runs(bash):
    assert bash.run("ok 1; env z'a'p") == ["ok 1", "zap ", ""]
