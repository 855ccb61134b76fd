import os
import shutil

import pytest

from permissions.rule import Rule
from turngate.blocks import SetupError

ALLOW = '[[rules]]\naction = "allow"\ntool = "shell"\n'
ASK = '[[rules]]\naction = "ask"\ntool = "write"\n'
DENY = '[[rules]]\naction = "deny"\ntool = "edit"\n'
DENY_ALL = {"action": "deny", "tool": "*"}
ELSEWHERE = '[agents.here]\n[agents.away]\nworkspace = "away"'


def actions(config):
    return [rule.table["action"] for rule in config.rules]


def test_an_untrusted_file_only_restricts_and_one_warning_lists_the_rest(machine, caplog):
    text = f'agent.model = "m"\n[channels.web]\n{ALLOW}{ASK}approvers = ["eve"]\n{DENY}'
    config = machine.load(project=text)
    assert actions(config) == ["ask", "deny"]
    assert "approvers" not in config.rules[0].table
    assert config.rules[1].source == f"{machine.project}: rule 3"
    assert {rule.untrusted for rule in config.rules} == {machine.project}
    assert (config.agents[""].model, config.channels) == ("", {})
    [warning] = caplog.messages
    assert "agent.model, channels, rule 1, approvers in rule 2" in warning


def test_references_are_expanded_only_once_the_file_is_trusted(machine, monkeypatch):
    monkeypatch.setenv("WORD", "found")
    text = DENY + 'args = {a = "${env:WORD}"}\npeople = ["${env:WORD}"]'
    for prepare, word in [(str, "${env:WORD}"), (machine.trust, "found")]:
        prepare(text)
        config = machine.load(project=text)
        rule = config.reader.rule(Rule, config.rules[0])
        assert (rule.args, rule.people) == ({"a": word}, (word,))


def test_a_trusted_file_shapes_only_the_agents_that_work_there(machine):
    machine.trust(f'agent.model = "m"\n{ALLOW}')
    config = machine.load(user=ELSEWHERE)
    assert [agent.model for agent in config.agents.values()] == ["m", "m", ""]
    assert [rule.agent for rule in config.rules] == ["", "here"]


def test_any_change_ends_the_trust(machine):
    machine.trust(ALLOW)
    assert actions(machine.load()) == ["allow"]
    assert actions(machine.load(project=f"{ALLOW}\n")) == []


def test_a_copy_in_another_folder_is_not_trusted(machine):
    machine.trust(ALLOW)
    shutil.copytree(machine.workspace, machine.user.parent / "copy")
    assert actions(machine.load(user='agent.workspace = "copy"')) == []


@pytest.mark.parametrize(
    "text",
    ["[channels.web]", "[providers.openai]", "[people.eve]", "[agents.x]", 'agent.workspace = "/"'],
)
def test_trust_never_extends_beyond_the_agents_own_keys(machine, text):
    machine.trust(text)
    with pytest.raises(SetupError, match=f"^{machine.project}: .*may set only"):
        machine.load()


@pytest.mark.parametrize(
    ("lock", "text"),
    [("agent.model", 'agent.model = "m"'), ("agents.a", 'agent.model = "m"'), ("rules", ALLOW)],
)
def test_locks_bind_a_trusted_project(machine, lock, text):
    machine.trust(text)
    with pytest.raises(SetupError, match=f"^{machine.project}: .*{machine.system} locks"):
        machine.load(system=f'locked = ["{lock}"]\n[agents.a]')


def test_no_lock_keeps_a_project_from_restricting(machine):
    machine.trust(DENY)
    assert actions(machine.load(system='locked = ["rules", "agent"]')) == ["deny"]


@pytest.mark.parametrize(
    "text",
    [
        f"{DENY}oops",
        DENY.encode("utf-16"),
        DENY.replace("rules", "rule"),
        DENY.replace("rules", "agent.rules"),
        DENY.replace("deny", "dney"),
        f'{DENY}comand = "rm"',
        f'{DENY}command = "\'"',
        '"\\u001b[2J" = 1',
        "a." * 5000 + "a = 1",
        "a = " + "9" * 5000,
        "#" * 300_000,
    ],
    ids=lambda text: repr(text[-20:]),
)
def test_a_broken_untrusted_file_closes_its_own_project_and_no_other(machine, caplog, text):
    config = machine.load(user=ELSEWHERE, project=text)
    assert [(rule.table, rule.agent) for rule in config.rules] == [
        (DENY_ALL, ""),
        (DENY_ALL, "here"),
    ]
    assert config.reader.rule(Rule, config.rules[0]).action == "deny"
    [message] = caplog.messages
    assert str(machine.project) in message
    assert message.isprintable()


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("nowhere")])
def test_what_is_not_a_file_closes_the_project(machine, make):
    machine.project.parent.mkdir(parents=True)
    make(machine.project)
    assert [rule.table for rule in machine.load().rules] == [DENY_ALL]
