import asyncio
import json
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from agent.tools.worker import OutOfTime, in_thread
from permissions.workspace import Folder
from turngate.tools import ToolError

FILE_CALLS = {
    "read": {},
    "write": {"content": "x"},
    "edit": {"old": "a", "new": "b"},
    "glob": {"pattern": "*"},
    "grep": {"pattern": "a"},
    "send_file": {},
}
NAMES = ["shell", "ask_user", *FILE_CALLS]


@pytest.mark.parametrize("name", NAMES)
def test_specs_are_compact_and_only_reads_are_idempotent(tools, name):
    spec = tools.get(name).spec
    assert spec.name == name
    assert "title" not in json.dumps(spec.parameters)
    assert set(spec.parameters) == {"type", "properties", "required", "additionalProperties"}
    assert spec.idempotent == (name in {"read", "glob", "grep", "send_file"})


def test_start_up_imports_no_search_library():
    imports = "; ".join(f"import agent.tools.{name}" for name in NAMES)
    check = "import sys; assert not {'regex', 'wcmatch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-I", "-c", f"{imports}; {check}"], check=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('{"command": ', "not valid JSON"),
        ('{"command": "\\ud800"}', "not valid JSON"),
        ('{"command": "\ud800"}', "not valid JSON"),
        ("[" * 1000, "not valid JSON"),
        ("[]", "must be a JSON object"),
        ("", "command: Field required"),
        ('{"command": 1}', "command: Input should be a valid string"),
        ('{"command": "ls", "cwd": "/"}', "cwd: Unexpected"),
    ],
    ids=range(8),
)
def test_bad_arguments_get_a_short_error(tools, arguments, message):
    with pytest.raises(ToolError, match=message) as caught:
        tools.get("shell").inspect(arguments, tools.context.workspace)
    assert len(str(caught.value).encode()) < 200


def test_null_stands_for_a_field_left_out(tools):
    assert tools.inspect("shell", command="ls", timeout=None).title == "Run a command"


@pytest.mark.parametrize("name", FILE_CALLS)
@pytest.mark.parametrize("path", ["../a", "state/a", "exit/a"])
async def test_file_tools_stay_inside_the_workspace(tools, name, path):
    (tools.root / "exit").symlink_to("..")
    with pytest.raises(ToolError, match=r"outside|off limits"):
        tools.inspect(name, path=path, **FILE_CALLS[name])
    with pytest.raises(ToolError, match=r"outside|off limits"):
        await tools.run(name, path=path, **FILE_CALLS[name])


@pytest.mark.parametrize("name", FILE_CALLS)
def test_an_intent_does_not_depend_on_the_file(tools, name):
    before = tools.inspect(name, path="a", **FILE_CALLS[name])
    path = tools.put("a", "a")
    assert tools.inspect(name, path="a", **FILE_CALLS[name]) == before
    assert before.reads == (path if tools.get(name).spec.idempotent else None)


@pytest.mark.parametrize("name", ["read", "write", "edit", "grep", "send_file"])
async def test_a_lent_file_is_usable_under_its_absolute_path(tools, name):
    path = tools.put("../uploads/a", "a").resolve()
    tools.lend(path)
    assert tools.inspect(name, path=str(path), **FILE_CALLS[name]).title.endswith(f" {path}")
    assert await tools.run(name, path=str(path), **FILE_CALLS[name])


async def test_cancelling_a_call_stops_its_thread(tools):
    started, cancelled, stopped = threading.Event(), threading.Event(), threading.Event()

    def work(call, context, deadline):
        started.set()
        cancelled.wait(10)
        with pytest.raises(OutOfTime):
            deadline.check()
        stopped.set()

    call = asyncio.create_task(in_thread(work)(None, tools.context))
    await asyncio.to_thread(started.wait, 10)
    call.cancel()
    await asyncio.wait([call])
    cancelled.set()
    assert await asyncio.to_thread(stopped.wait, 10)


@pytest.mark.parametrize("name", ["read", "write", "edit", "grep", "send_file"])
async def test_a_folder_that_turns_into_a_link_after_the_check_is_not_followed(tools, name):
    outside = tools.put("../outside/a", "a")

    class Swapped(Folder):
        def resolve(self, path):
            resolved = super().resolve(path)
            (tools.root / "folder").symlink_to(outside.parent)
            return resolved

    tools.context = replace(tools.context, workspace=Swapped(tools.root, []))
    with pytest.raises(ToolError, match="Not a directory"):
        await tools.run(name, path="folder/a", **FILE_CALLS[name])
    assert outside.read_text() == "a"
