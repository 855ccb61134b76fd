from dataclasses import replace

import pytest

from permissions.rules import Request, Rule, Rulebook
from permissions.workspace import Folder
from turngate.tools import Intent

NO_RULES = Rulebook()


@pytest.fixture
def call(tmp_path):
    def call(text, tool="shell"):
        workspace = Folder(tmp_path, [])
        does = {"command": text} if tool == "shell" else {"writes": workspace.resolve(text)}
        return Request(tool, "{}", Intent("", **does), workspace)

    return call


def covers(first, second, book=NO_RULES):
    grants = NO_RULES.decide(first).grants
    assert grants
    return book.decide(second, grants).verdict == "allow"


@pytest.mark.parametrize(
    ("code", "offered"),
    [
        ("git status -s", [("prefix", "git status")]),
        ("pytest -q tests && git diff", [("prefix", "pytest"), ("prefix", "git diff")]),
        *((code, [("exact", code)]) for code in ("rm -r build", "python x.py", "sudo ls")),
        *((code, []) for code in ("python -c pass", "ls | sh", "ls > x", "rm $x", "cat .env")),
        *((code, []) for code in ("tee .git/hooks/x", "rm -r .turngate", "cd x; ls")),
    ],
)
def test_the_narrowest_useful_pattern_is_offered(call, code, offered):
    assert [(one.kind, one.pattern) for one in NO_RULES.decide(call(code)).grants] == offered


def test_a_prefix_covers_other_arguments_but_none_that_do_more(call):
    first = call("pytest; git diff; git show")
    assert covers(first, call("pytest -xq tests/a.py::b -k slow"))
    assert covers(first, call("git diff main..HEAD -- src"))
    for code in (
        *("pytest --basetemp=src", "pytest --baset src", "pytest -qp x", "pytest /tmp/x.py"),
        *("pytest a/../../x", "pytest @more", "pytest; x", "./pytest", "pytest $(x)"),
        *("git diff --output=x", "git show HEAD:.env", "git -c a=b diff", "git push"),
    ):
        assert not covers(first, call(code)), code


def test_only_what_rules_and_grants_leave_open_is_offered(call):
    book = Rulebook([Rule("allow", "shell", ("head *",))])
    held = book.decide(call("ls")).grants
    assert [one.pattern for one in book.decide(call("ls; pytest | head"), held).grants] == [
        "pytest"
    ]


def test_a_write_grant_covers_one_folder_or_one_file_at_the_top(call):
    first = call("src/a.py", "write")
    assert covers(first, call("src/b.py", "write"))
    for path in ("src/deep/b.py", "b.py", "src/.env", "src/.git"):
        assert not covers(first, call(path, "write"))
    assert not covers(call("a", "write"), call("b", "write"))


def test_protected_folders_get_no_grant_under_any_name(call, tmp_path):
    (tmp_path / ".turngate").symlink_to("settings")
    for path in (".git/hooks/x", ".GIT/x", ".turngate/config.toml", "settings/config.toml"):
        assert NO_RULES.decide(call(path, "write")).grants == ()


def test_a_grant_answers_only_the_default_ask_in_its_own_workspace(call, tmp_path):
    ls = call("ls")
    assert covers(ls, ls)
    assert not covers(ls, ls, Rulebook([Rule("ask", "shell")]))
    assert not covers(ls, replace(ls, guest=True))
    assert not covers(ls, replace(ls, workspace=Folder(tmp_path / "other", [])))
    assert not covers(ls, replace(ls, intent=replace(ls.intent, secrets=("KEY",))))
