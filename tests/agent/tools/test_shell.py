import pytest

from agent.tools.shell import MAX_COMMAND_BYTES, MAX_SECONDS
from turngate.tools import Intent, ToolError


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("echo hi", "hi"),
        ("true", "(no output)"),
        ("echo no >&2; exit 2", "no\n[exit code 2]"),
        ("kill -9 $$", "(no output)\n[killed by signal 9]"),
        ("true & wait; echo waited", "waited"),
    ],
)
async def test_the_result_tells_what_happened(tools, command, result):
    assert await tools.run("shell", command=command) == result


async def test_commands_run_in_the_workspace(tools):
    assert await tools.run("shell", command="pwd") == str(tools.root)


async def test_without_bash_commands_run_in_sh(tools, monkeypatch):
    monkeypatch.setenv("PATH", str(tools.root))
    assert await tools.run("shell", command="echo $0") == "/bin/sh"


async def test_a_timeout_carries_the_output_so_far(tools):
    with pytest.raises(ToolError, match=r"(?s)Timed out after 1 s.*begun"):
        await tools.run("shell", command="echo begun; sleep 60", timeout=1)


def test_the_intent_shows_the_command_and_an_unusual_timeout(tools):
    assert tools.inspect("shell", command="ls") == Intent("Run a command", "ls", "sh", command="ls")
    assert tools.inspect("shell", command="ls", timeout=5).title == "Run a command for up to 5 s"


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": ""},
        {"command": "a\0"},
        {"command": "a" * (MAX_COMMAND_BYTES + 1)},
        {"command": "ls", "timeout": MAX_SECONDS + 1},
    ],
)
def test_nobody_is_asked_about_a_command_that_cannot_run(tools, arguments):
    with pytest.raises(ToolError):
        tools.inspect("shell", **arguments)
