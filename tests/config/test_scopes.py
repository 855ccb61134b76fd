import pytest

from config.settings import ChatSettings
from turngate.blocks import SetupError


def test_files_merge_key_by_key_and_the_later_wins(machine):
    config = machine.load(
        system='agent = {model = "a", max_steps = 3}\n[channels.Slack]\nallow = [1]\npace = false',
        user='agent.model = "b"\n[channels.slack]\nallow = [2]',
    )
    assert (config.agents[""].model, config.agents[""].max_steps) == ("b", 3)
    assert config.channels == {"slack": {"allow": [2], "pace": False}}


def test_rules_accumulate_and_know_their_place(machine):
    config = machine.load(system="[[rules]]", user="[[rules]]\n[[agents.Ops.rules]]")
    assert [(rule.source, rule.agent) for rule in config.rules] == [
        (f"{machine.system}: rule 1", None),
        (f"{machine.user}: rule 1", None),
        (f"{machine.user}: rule 1 of agents.ops", "ops"),
    ]


def test_a_named_file_replaces_the_users_and_the_projects_but_not_the_systems(machine, tmp_path):
    (named := tmp_path / "named.toml").write_text("")
    config = machine.load(named, system="agent.max_steps = 3", user="broken", project="broken")
    assert (config.agents[""].max_steps, config.rules) == (3, [])
    assert {machine.system, machine.user, machine.project, named} <= {*config.paths}


def test_a_system_file_that_cannot_be_read_stops_the_start(machine):
    machine.system.mkdir(parents=True)
    with pytest.raises(SetupError, match=str(machine.system)):
        machine.load()


@pytest.mark.parametrize(("bad", "good"), [("system", "user"), ("user", "system")])
def test_an_error_names_the_file_that_holds_the_key(machine, bad, good):
    with pytest.raises(SetupError, match=f"^{getattr(machine, bad)}: agent.max_steps"):
        machine.load(**{bad: "agent.max_steps = 0", good: 'agent.model = "m"'})


def test_a_relative_path_counts_from_the_file_that_set_it(machine):
    config = machine.load(
        system='agent.workspace = "w"', user='[agents.heir]\n[agents.own]\nworkspace = "w"'
    )
    folders = [config.workspace(agent).parent for agent in config.agents.values()]
    assert folders == [machine.system.parent, machine.system.parent, machine.user.parent]


@pytest.mark.parametrize(
    ("lock", "text"),
    [
        ("agent.provider", 'agent.provider = "x"'),
        ("Agent.Provider", 'agents.ops.provider = "x"'),
        ("agent", 'agents.ops.model = "x"'),
        ("isolation", "isolation.tools.shell.network = true"),
        ("isolation.tools.shell", "isolation.tools.SHELL.network = true"),
        ("budgets.day.tokens", "budgets.day = 1"),
        ("channels.slack.allow", "channels.SLACK.allow = [1]"),
        ("channels", "[channels.web]"),
        ("rules", "[[rules]]"),
        ("rules", "[[agents.ops.rules]]"),
    ],
)
def test_setting_a_locked_key_is_an_error_that_names_both_files(machine, lock, text):
    with pytest.raises(SetupError, match=f"^{machine.user}: .*{machine.system} locks"):
        machine.load(system=f'locked = ["{lock}"]', user=text)


@pytest.mark.parametrize(
    ("lock", "text"),
    [("agent.model", 'agents.ops.provider = "x"'), ("agents.ops.model", 'agent.model = "other"')],
)
def test_inheritance_is_no_way_round_a_lock(machine, lock, text):
    config = machine.load(system=f'locked = ["{lock}"]\nagent.model = "m"\n[agents.ops]', user=text)
    assert config.agents["ops"].model == "m"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"system": 'locked = ["agent.provder"]'}, 'Did you mean "provider"'),
        ({"system": 'locked = ["isolation.*"]'}, "name only the table"),
        ({"system": "locked = [1]"}, "a list of keys"),
        ({"system": '[isolation]\nlocked = ["agent"]'}, "above the first table"),
        ({"user": "locked = []"}, "only the system's"),
        ({"user": "[rules]"}, r"begun by a line \[\[rules\]\]"),
        ({"user": "approvals.notify_after_minutes = -1"}, "greater than or equal to 0"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(machine, texts, message):
    with pytest.raises(SetupError, match=message):
        machine.load(**texts)


def test_id_lists_take_roles_and_groups(machine):
    read = machine.load().reader.read
    chat = read(ChatSettings, "channels.x", {"allow": ["Role: 12", "group:S1", 7]})
    assert chat.allow == {"role:12", "group:S1", "7"}
    for mistake in ("role:", "role:@admins", "group:*"):
        with pytest.raises(SetupError, match=r"channels\.x\.allow"):
            read(ChatSettings, "channels.x", {"allow": [mistake]})
