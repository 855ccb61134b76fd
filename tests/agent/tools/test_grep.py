import os

import pytest

from agent.tools.files import MAX_LINE_CHARS
from agent.tools.grep import MAX_MATCHES
from turngate.tools import ToolError


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ({}, "a.txt:2:a pin\nsrc/b.py:1:pin"),
        ({"glob": "*.py"}, "src/b.py:1:pin"),
        ({"glob": "src/*"}, "src/b.py:1:pin"),
        ({"glob": ".git/*"}, ".git/c:1:pin"),
        ({"path": ".git"}, ".git/c:1:pin"),
        ({"path": "a.txt", "ignore_case": True}, "a.txt:1:PIN\na.txt:2:a pin"),
        ({"glob": "*.rs"}, "(no matches)"),
    ],
)
async def test_matching_lines_are_listed(tools, arguments, result):
    tools.put("a.txt", "PIN\r\na pin\r\n")
    tools.put("src/b.py", "pin")
    tools.put(".git/c", "pin")
    assert await tools.run("grep", pattern="pin$", **arguments) == result


async def test_only_text_within_bounds_is_searched(tools):
    tools.put("../outside", "pin")
    tools.put("state/log", "pin")
    tools.put("binary", b"pin\0")
    os.mkfifo(tools.root / "fifo")
    for name, target in {"a": "..", "b": "../outside", "c": "state/log", "d": "d"}.items():
        (tools.root / name).symlink_to(target)
    assert await tools.run("grep", pattern="pin") == "(no matches)"


async def test_credentials_are_searched_only_when_named_as_the_path(tools):
    tools.put(".env", "KEY=1")
    (tools.root / "innocent").symlink_to(".env")
    for glob in ["*", ".env"]:
        result = await tools.run("grep", pattern="KEY", glob=glob)
        assert result.startswith("(no matches)\n[Files skipped as likely credentials")
    assert await tools.run("grep", pattern="KEY", path=".env") == ".env:1:KEY=1"


async def test_results_are_bounded(tools):
    tools.put("a", "pin\n" * (MAX_MATCHES + 1))
    *rows, note = (await tools.run("grep", pattern="pin")).splitlines()
    assert len(rows) == MAX_MATCHES
    assert "more results" in note


async def test_a_long_line_is_shown_around_the_match(tools):
    tools.put("a", "x" * 5000 + "pin" + "x" * MAX_LINE_CHARS)
    row, note = (await tools.run("grep", pattern="pin")).splitlines()
    assert row == f"a:1:…{'x' * 100}pin{'x' * 297}…"
    assert "only in part" in note


async def test_a_catastrophic_pattern_is_stopped_and_keeps_its_matches(tools):
    tools.put("a", "aa\n" + "a" * 80 + "!")
    row, note = (await tools.run("grep", pattern="^(a|aa)+$")).splitlines()
    assert row == "a:1:aa"
    assert "too slow" in note


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(", "Invalid pattern"),
        pytest.param("(" * 900 + ")" * 900, "Invalid pattern", id="deep"),
        ("x{1000000}", "repeats too much"),
        ("(x{1000}){1000}", "repeats too much"),
        ("(" * 16 + "x" + ")+" * 16, "repeats too much"),
        ("(?x)x{1 000 000}", "not supported"),
        ("(?R)", "not supported"),
    ],
)
async def test_patterns_that_cannot_be_compiled_safely_are_refused(tools, pattern, message):
    with pytest.raises(ToolError, match=message):
        await tools.run("grep", pattern=pattern)


@pytest.mark.parametrize("pattern", [r"(\d{1,3}\.){3}\d+", r"\p{L}+ \(?x", "[[:digit:]]{3}"])
async def test_everyday_repeats_are_accepted(tools, pattern):
    tools.put("a", "host (x) 127.0.0.1")
    assert (await tools.run("grep", pattern=pattern)).startswith("a:1:")
