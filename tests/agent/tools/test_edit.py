import asyncio

import pytest

from agent.tools.edit import MAX_FILE_BYTES
from turngate.tools import MASK, Intent, ToolError


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("a\nb\nc", "b\n", "", "a\nc"),
        ("\ufeffa\r\nb\r\n", "a\nb", "é\ny", "\ufeffé\r\ny\r\n"),
        ("a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
        ("a\r\nb\r\nc\nd", "c\nd", "x\ny", "a\r\nb\r\nx\ny"),
        ("a\nb\nc\r\nd", "c\nd", "x\ny", "a\nb\nx\r\ny"),
    ],
)
async def test_only_the_match_changes(tools, before, old, new, after):
    path = tools.put("a", before)
    assert await tools.run("edit", path="a", old=old, new=new) == "Replaced 1 match in a."
    assert path.read_bytes() == after.encode()


async def test_replace_all_changes_every_match(tools):
    path = tools.put("a", "x x")
    result = await tools.run("edit", path="a", old="x", new="y", replace_all=True)
    assert (result, path.read_text()) == ("Replaced 2 matches in a.", "y y")


@pytest.mark.parametrize(
    ("content", "old", "new", "message"),
    [
        (b"a", "b", "c", "not found"),
        (b"a a", "a", "c", "more than once"),
        (b"aaa", "aa", "c", "more than once"),
        (b"a", "a", "a", "the same"),
        (b"a", "", "c", "at least 1 character"),
        (b"a", "a", MASK, "secret"),
        (b"a caf\xe9", "a ", "c", "not UTF-8"),
    ],
)
async def test_a_doubtful_edit_changes_nothing(tools, content, old, new, message):
    path = tools.put("a", content)
    with pytest.raises(ToolError, match=message):
        await tools.run("edit", path="a", old=old, new=new)
    assert path.read_bytes() == content


@pytest.mark.parametrize("size", [MAX_FILE_BYTES + 1, MAX_FILE_BYTES // 100])
async def test_a_file_may_neither_be_nor_become_too_large(tools, size):
    tools.put("a", "x" * size)
    with pytest.raises(ToolError, match="at most 10 MiB"):
        await tools.run("edit", path="a", old="x", new="y" * 101, replace_all=True)


async def test_edits_made_side_by_side_all_last(tools):
    path = tools.put("a", "abcdef")
    await asyncio.gather(*(tools.run("edit", path="a", old=c, new=c.upper()) for c in "abcdef"))
    assert path.read_text() == "ABCDEF"


def test_the_intent_shows_all_of_both_texts(tools):
    intent = tools.inspect("edit", path="./a", old="a\nb", new="c", replace_all=True)
    assert intent == Intent("Edit every match in a", "-a\n-b\n+c", "diff", writes=tools.root / "a")
