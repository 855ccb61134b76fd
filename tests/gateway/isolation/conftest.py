import json
import os
from importlib import import_module

import pytest

from config.files import load
from config.secrets import Secrets
from gateway.assembly import Assembly
from gateway.isolation import Isolation
from gateway.registry import Registry
from permissions.workspace import Folder
from tests.support.programs import require
from turngate.blocks import NoSettings


class Site:
    """A config file, a home and a workspace, and tool calls made as the gateway makes them."""

    def __init__(self, folder):
        self.folder, self.root, self.home = folder, folder / "work", folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.uploads = []

    def configure(self, text="", file="config.toml", state="data", **variables):
        environ = {"PATH": os.defpath, "HOME": str(self.home), **variables}
        environ["TURNGATE_HOME"] = str(self.folder / state)
        self.config = load(self.put(file, text), environ, Secrets())
        self.isolation = Isolation(self.config, Assembly(self.config, Registry()).make)

    def put(self, name, content=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def tool(self, name="shell"):
        return import_module(f"agent.tools.{name}").BLOCK.create(NoSettings())

    def check(self, tool, **arguments):
        intent = tool.inspect(json.dumps(arguments), Folder(self.root, []))
        self.isolation.check(tool, intent)

    async def call(self, tool, **arguments):
        workspace, text = Folder(self.root, []), json.dumps(arguments)
        intent = tool.inspect(text, workspace)
        return await self.isolation.run(tool, text, intent, workspace, self.uploads)

    async def sh(self, command, **arguments):
        return await self.call(self.tool(), command=command, **arguments)

    def sandbox(self, text="", **others):
        require("bwrap")
        self.configure(f'[isolation]\nkind = "bubblewrap"\n{text}', **others)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(params=["inproc", "subprocess", "bubblewrap"])
def kind(request):
    if request.param == "bubblewrap":
        require("bwrap")
    return request.param
