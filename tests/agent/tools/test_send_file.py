import os

import pytest

from turngate.chat import MAX_UPLOAD_BYTES, Upload
from turngate.tools import ToolError


async def test_a_file_is_sent_byte_for_byte_under_its_own_name(tools):
    tools.put("out/chart.png", b"\0\xff\r\n")
    assert tools.inspect("send_file", path="out/chart.png").title == "Send out/chart.png"
    sending = await tools.run("send_file", path="out/chart.png")
    assert sending.file == Upload("chart.png", b"\0\xff\r\n")
    assert sending.text == "out/chart.png (4 bytes) is on its way to the person."


async def test_the_largest_file_is_sent_and_a_larger_one_is_refused_with_the_limit(tools):
    path = tools.put("big", bytes(MAX_UPLOAD_BYTES))
    assert len((await tools.run("send_file", path="big")).file.data) == MAX_UPLOAD_BYTES
    os.truncate(path, MAX_UPLOAD_BYTES + 1)
    with pytest.raises(ToolError, match="limit of 10 MiB"):
        await tools.run("send_file", path="big")


@pytest.mark.parametrize(
    ("path", "message"),
    [("empty", "is empty"), ("missing", "No such file"), (".", "folder"), ("pipe", "pipe")],
)
async def test_what_cannot_be_sent_is_refused_with_the_reason(tools, path, message):
    tools.put("empty")
    os.mkfifo(tools.root / "pipe")
    with pytest.raises(ToolError, match=message):
        await tools.run("send_file", path=path)
