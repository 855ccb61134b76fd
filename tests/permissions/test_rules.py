import json

import pytest
from pydantic import TypeAdapter

from permissions.rules import Request, Rule, Rulebook
from permissions.workspace import Folder
from turngate.tools import Intent


def rule(action, tool, **keys):
    return TypeAdapter(Rule).validate_python({"action": action, "tool": tool, **keys})


@pytest.fixture
def call(tmp_path):
    workspace = Folder(tmp_path, [])

    def call(tool, text="", secrets=(), arguments=None, **asker):
        if tool == "shell":
            intent = Intent("", command=text, secrets=secrets)
        elif text:
            effect = "writes" if tool in ("write", "edit") else "reads"
            intent, arguments = Intent("", **{effect: workspace.resolve(text)}), {"path": text}
        else:
            intent = Intent("", choices=("yes",) if tool == "ask_user" else ())
        return Request(tool, json.dumps(arguments or {}), intent, workspace, **asker)

    return call


def verdict(request, *rules):
    return Rulebook(rules).decide(request).verdict


def test_without_rules_only_plain_reads_are_allowed(call):
    assert verdict(call("read", "a")) == "allow"
    others = call("read", ".env"), call("write", "a"), call("read", "a", guest=True), call("x")
    assert {verdict(request) for request in others} == {"ask"}


def test_deny_beats_ask_beats_allow_and_the_reason_names_the_rule(call):
    rules = [rule(action, "*", source=f"rule {action}") for action in ("allow", "ask", "deny")]
    for count, last in enumerate(rules, 1):
        finding = Rulebook(rules[:count]).decide(call("shell", "ls"))
        assert (finding.verdict, finding.grants) == (last.action, ())
        assert finding.reason.endswith(last.source)


def test_a_question_is_asked_even_if_everything_is_allowed(call):
    assert verdict(call("ask_user"), rule("allow", "*")) == "ask"


def test_several_ask_rules_are_all_satisfied_or_the_call_is_denied(call):
    rules = [rule("ask", "x", approvers=["a", "b", "c"]), rule("ask", "*", count=2)]
    finding = Rulebook([*rules, rule("ask", "x", approvers=["d", "c", "b"])]).decide(call("x"))
    assert (finding.approvers, finding.count) == (("b", "c"), 2)
    assert verdict(call("x"), *rules, rule("ask", "x", approvers="a")) == "deny"


def test_a_rule_holds_only_for_its_people_and_places(call):
    allow = rule("allow", "x", people="ann", where="ops")
    assert verdict(call("x", who={"ann"}, places={"ops"}), allow) == "allow"
    assert verdict(call("x", who={"bob"}, places={"ops"}), allow) == "ask"
    assert verdict(call("x", who={"ann"}, places={"dev"}), allow) == "ask"


def test_a_guest_passes_only_an_allow_that_names_them(call):
    request = call("read", "a", who={"guests"}, guest=True)
    assert verdict(request, rule("allow", "*")) == "ask"
    assert verdict(request, rule("allow", "*", people="guests")) == "allow"


def test_a_secret_is_lent_only_to_commands_whose_rule_lists_it(call):
    rules = rule("allow", "shell", command="deploy", secrets="KEY"), rule("allow", "shell")
    assert verdict(call("shell", "deploy", ("KEY",)), *rules) == "allow"
    assert verdict(call("shell", "deploy", ("KEY", "OTHER")), *rules) == "ask"
    assert verdict(call("shell", "deploy; env", ("KEY",)), *rules) == "ask"


def test_of_a_list_argument_an_allow_needs_all_and_a_deny_any(call):
    request = call("mail", arguments={"to": ["a@us", "b@THEM"]})
    assert verdict(request, rule("allow", "mail", args={"to": "*@us"})) == "ask"
    assert verdict(request, rule("allow", "mail", args={"to": "*@*"})) == "allow"
    assert verdict(request, rule("deny", "mail", args={"to": "*@them"})) == "deny"
    assert verdict(call("mail"), rule("allow", "mail", args={"to": "*"})) == "ask"


@pytest.mark.parametrize("tool", ["read", "grep", "send_file"])
@pytest.mark.parametrize("path", ["hr/pay", "HR/Pay", "x/../hr/pay", "link/pay", "data/pay", "hr"])
@pytest.mark.parametrize("pattern", ["hr", "./hr/", "hr/**", "{root}/hr/**"])
def test_a_path_deny_binds_every_reader_and_spelling(call, tmp_path, tool, path, pattern):
    (tmp_path / "data").mkdir()
    (tmp_path / "hr").symlink_to("data")
    (tmp_path / "link").symlink_to("hr")
    deny = rule("deny", "read", path=pattern.format(root=tmp_path.resolve()))
    assert verdict(call(tool, path), deny) == "deny"
    assert verdict(call(tool, "hrs/pay"), deny) == "allow"


def test_a_restricted_name_without_a_slash_holds_at_any_depth_of_the_workspace(call, tmp_path):
    assert verdict(call("edit", "a/b.lock"), rule("deny", "write", path="*.lock")) == "deny"
    assert verdict(call("read", "a"), rule("deny", "read", path=tmp_path.name)) == "allow"


def test_a_search_passes_over_what_nobody_consented_to(call, tmp_path):
    book = Rulebook([rule("ask", "read", path="hr"), rule("deny", "read", path="*.db")])
    paths = [tmp_path.resolve() / name for name in ("a", "hr/a", "hr/a.db")]
    assert list(map(book.hides(call("grep", ".")), paths)) == [False, True, True]
    assert list(map(book.hides(call("grep", "hr")), paths)) == [False, False, True]


def test_a_restricted_path_also_stops_a_command_that_may_name_it(call):
    rules = rule("allow", "shell"), rule("deny", "read", path="hr")
    for code in ("cat hr/pay", "cat < hr/pay", "cat h*/pay", "cd x; cat y"):
        assert verdict(call("shell", code), *rules) == "ask"
    assert verdict(call("shell", "cat notes"), *rules) == "allow"
    assert verdict(call("shell", "cat hr/pay"), rule("deny", "*", path="hr")) == "deny"


def test_a_path_allow_covers_only_what_is_really_there(call, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/out").symlink_to("..")
    allow = rule("allow", "write", path=["src/**", "*.md"])
    for path in ("src/a/b.py", "a.md"):
        assert verdict(call("write", path), allow) == "allow"
    for path in ("src/../a", "src/out/a", "SRC/a", "x/a.md", "src/.env", "src/.git/hooks/a"):
        assert verdict(call("write", path), allow) == "ask"


def test_credentials_are_allowed_only_by_their_exact_path(call):
    assert verdict(call("read", ".env"), rule("allow", "*"), rule("allow", "*", path="**")) == "ask"
    assert verdict(call("read", ".env"), rule("allow", "read", path=".env")) == "allow"


@pytest.mark.parametrize(
    ("action", "tool", "keys", "cause"),
    [
        ("allow", "shell", {"command": []}, "empty list"),
        ("allow", "shell", {"command": "a && b"}, "one program"),
        ("deny", "shell", {"command": "rm:*"}, "one program"),
        ("deny", "shell", {"command": "'rm"}, "unfinished quote"),
        ("deny", "shell", {"path": "a"}, "cannot confine"),
        ("deny", "shell", {"args": {"command": "rm*"}}, "one spelling"),
        ("deny", "read", {"command": "a"}, "runs no"),
        ("deny", "read", {"path": "../a"}, "match nothing"),
        ("deny", "read, write", {}, "one name"),
        ("deny", "x", {"people": "*"}, "not wildcards"),
        ("deny", "x", {"secrets": "A"}, "only an allow"),
        ("allow", "x", {"approvers": "a"}, "only an ask"),
        ("ask", "x", {"approvers": ["a", "a"], "count": 2}, "fewer"),
    ],
)
def test_a_rule_that_would_mislead_is_refused(action, tool, keys, cause):
    with pytest.raises(ValueError, match=cause):
        rule(action, tool, **keys)
