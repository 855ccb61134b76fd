import json
import os
from dataclasses import replace
from importlib import import_module

import pytest

from gateway.processes import ChildProcesses
from permissions.workspace import Folder
from turngate.blocks import NoSettings
from turngate.tools import ToolContext


class Tools:
    """The built-in tools on a real workspace, whose `state` folder is off limits."""

    def __init__(self, root):
        root.mkdir()
        self.root = root
        self.context = ToolContext(Folder(root, [root / "state"]), ChildProcesses(os.environ))

    def lend(self, *files):
        self.context = replace(self.context, workspace=Folder(self.root, [], files))

    def get(self, name):
        return import_module(f"agent.tools.{name}").BLOCK.create(NoSettings())

    def inspect(self, name, **arguments):
        return self.get(name).inspect(json.dumps(arguments), self.context.workspace)

    async def run(self, name, **arguments):
        return await self.get(name).run(json.dumps(arguments), self.context)

    def put(self, name, content=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


@pytest.fixture
def tools(tmp_path):
    return Tools(tmp_path / "work")
