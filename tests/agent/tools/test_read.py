import os
import tracemalloc

import pytest

from agent.tools.files import MAX_LINE_CHARS
from turngate.tools import MAX_RESULT_CHARS, ToolError


@pytest.mark.parametrize(
    ("content", "result"),
    [
        ("a\n\nb", "1\ta\n2\t\n3\tb"),
        ("\ufeffa\r\nb\r\n", "1\ta\n2\tb"),
        (b"caf\xe9\n", "1\tcaf\ufffd"),
        ("", "(empty file)"),
    ],
)
async def test_lines_are_numbered(tools, content, result):
    tools.put("a", content)
    assert await tools.run("read", path="a") == result


async def test_offset_and_limit_choose_the_lines(tools):
    tools.put("a", "a\nb\nc\n")
    result = await tools.run("read", path="a", offset=2, limit=1)
    assert result == "2\tb\n[More follows. Read on with offset=3.]"
    assert await tools.run("read", path="a", offset=3, limit=1) == "3\tc"
    with pytest.raises(ToolError, match="ends before line 4"):
        await tools.run("read", path="a", offset=4)


async def test_a_full_page_says_where_the_next_begins(tools):
    tools.put("a", f"{'x' * 99}\n" * 1000)
    result = await tools.run("read", path="a")
    *rows, hint = result.splitlines()
    assert len(result) <= MAX_RESULT_CHARS
    assert f"offset={len(rows) + 1}." in hint


async def test_a_huge_line_is_cut_in_bounded_memory(tools):
    tools.put("a", "x" * 20 * MAX_LINE_CHARS + "\nnext\n")
    tracemalloc.start()
    result = await tools.run("read", path="a")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.endswith("x [line cut at 10000 characters]\n2\tnext")
    assert peak < 10 * MAX_LINE_CHARS


@pytest.mark.parametrize(
    ("path", "message"),
    [("binary", "binary"), (".", "folder"), ("fifo", "pipe"), ("missing", "No such file")],
)
async def test_what_is_not_text_gets_a_clear_error(tools, path, message):
    tools.put("binary", b"a\0b")
    os.mkfifo(tools.root / "fifo")
    with pytest.raises(ToolError, match=message):
        await tools.run("read", path=path)


def test_a_link_named_like_credentials_is_no_plain_read(tools):
    tools.put("settings")
    (tools.root / ".netrc").symlink_to("settings")
    intent = tools.inspect("read", path=".netrc")
    assert intent.reads is None
    assert intent.title == "Read settings, through the link '.netrc'"
