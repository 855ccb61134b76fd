import os

import pytest

from turngate.tools import MASK, Intent, ToolError


async def test_a_new_file_gets_its_folders_and_the_usual_mode(tools):
    assert await tools.run("write", path="a/b", content="é\r\n") == "Wrote 4 bytes to a/b."
    assert (tools.root / "a/b").read_bytes() == "é\r\n".encode()
    assert (tools.root / "a/b").stat().st_mode == tools.put("usual").stat().st_mode


async def test_a_file_is_replaced_whole_and_keeps_its_mode(tools):
    path = tools.put("a", "old")
    path.chmod(0o750)
    with path.open() as reader:
        await tools.run("write", path="a", content="new")
        assert reader.read() == "old"
    assert path.read_text() == "new"
    assert path.stat().st_mode & 0o777 == 0o750
    assert list(tools.root.iterdir()) == [path]


async def test_a_link_is_written_through_and_the_intent_names_its_target(tools):
    (tools.root / "link").symlink_to("real")
    assert tools.inspect("write", path="link", content="x") == Intent(
        "Write real", "x", writes=tools.root / "real"
    )
    await tools.run("write", path="link", content="x")
    assert (tools.root / "real").read_text() == "x"


def test_a_name_cannot_add_lines_to_a_card(tools):
    assert tools.inspect("write", path="a\nb", content="x").title == r"Write 'a\nb'"


def test_a_masked_secret_is_refused(tools):
    with pytest.raises(ToolError, match="secret"):
        tools.inspect("write", path="a", content=f"KEY={MASK}")


@pytest.mark.parametrize(("path", "message"), [(".", "folder"), ("fifo", "pipe")])
async def test_only_regular_files_are_replaced(tools, path, message):
    os.mkfifo(tools.root / "fifo")
    with pytest.raises(ToolError, match=message):
        await tools.run("write", path=path, content="x")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to anything")
async def test_a_read_only_file_is_left_alone(tools):
    tools.put("a").chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        await tools.run("write", path="a", content="x")
