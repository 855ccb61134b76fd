from dataclasses import replace

import pytest

from turngate.blocks import SetupError
from turngate.tools import Needs, ToolError


async def test_by_default_nothing_is_sandboxed_and_the_card_says_so(site):
    site.configure()
    assert await site.sh("echo hi") == "hi"
    assert site.isolation.describe(site.tool()) == "not sandboxed"
    assert site.isolation.instructions() == ""


async def test_only_the_variables_named_are_passed(site, kind):
    site.configure(f'[isolation]\nkind = "{kind}"\nenvironment = ["A", "UNSET"]', A="a", B="b")
    assert await site.sh("echo $A-$B") == "a-"


async def test_a_call_gets_no_more_time_than_its_tool_declares(site, kind):
    site.configure(f'[isolation]\nkind = "{kind}"')
    with pytest.raises(ToolError, match="Timed out"):
        await site.call(replace(site.tool(), needs=Needs(seconds=0)), command="sleep 60")


@pytest.mark.parametrize("kind", ["subprocess", "bubblewrap"], indirect=True)
async def test_memory_is_limited_and_no_core_is_dumped(site, kind):
    site.configure(f'[isolation]\nkind = "{kind}"\nmemory_mib = 32')
    assert await site.sh("ulimit -Hc") == "0"
    assert await site.sh("dd if=/dev/zero of=/dev/null bs=1M count=1 status=none") == "(no output)"
    assert "exit code" in await site.sh("dd if=/dev/zero of=/dev/null bs=64M count=1")


async def test_a_table_for_one_tool_overrides_the_general_one(site):
    site.configure(
        '[isolation]\nmemory_mib = 64\nenvironment = ["A"]\n'
        '[isolation.tools.shell]\nkind = "subprocess"\nmemory_mib = 32',
        A="a",
    )
    assert await site.sh("echo $A $(ulimit -d)") == "a 32768"


@pytest.mark.parametrize(
    ("program", "message"), [("/nowhere/bwrap", "apt install"), ("false", "cannot start")]
)
async def test_a_sandbox_that_is_missing_or_broken_refuses_the_call(site, program, message):
    site.configure(f'[isolation]\nkind = "bubblewrap"\nbubblewrap.program = "{program}"')
    with pytest.raises(ToolError, match=message):
        site.check(site.tool(), command="touch ran")
    with pytest.raises(ToolError, match=message):
        await site.sh("touch ran")
    assert not (site.root / "ran").exists()


def test_file_tools_are_never_said_to_be_sandboxed(site):
    site.sandbox()
    assert site.isolation.describe(site.tool("write")) == "not sandboxed"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('kind = "bubblewarp"', 'Did you mean "bubblewrap"'),
        ("netwrok = true", 'Did you mean "network"'),
        ('tools.shel.kind = "bubblewrap"', 'Did you mean "shell"'),
        ("tools.shell = 1", "must be a table"),
        ('writable = ["cache"]', "begins with /"),
        ("memory_mib = 0", "isolation.memory_mib"),
    ],
)
def test_a_mistake_in_the_config_stops_the_start(site, line, message):
    with pytest.raises(SetupError, match=message):
        site.configure(f"[isolation]\n{line}")
