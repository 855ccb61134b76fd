"""`turngate trust`: shows a project's config, and records that its owner accepts it."""

import os
from argparse import Namespace
from pathlib import Path

from config.agents import Agents
from config.files import read_scopes
from config.places import SYSTEM_FILE, Places
from config.projects import Project
from config.scopes import Scopes
from config.secrets import Secrets
from gateway.admin.confirming import agrees
from gateway.text.literals import reveal
from permissions.rule import Rule
from turngate.blocks import SetupError


def run(options: Namespace, system: Path = SYSTEM_FILE) -> None:
    places = Places.find(os.environ)
    scopes = read_scopes(options.config, os.environ, Secrets(), system)
    agents = Agents.of(scopes)
    folder = options.folder or places.workspace(agents.workspace(""))
    project = Project.at(folder.resolve(), agents, places)
    try:
        if options.revoke:
            _revoke(project)
        else:
            _give(project, agents, scopes, options)
    except SetupError as error:  # it may quote a stranger's file
        raise SetupError(reveal(str(error))) from None


def _give(project: Project, agents: Agents, scopes: Scopes, options: Namespace) -> None:
    content = project.content()  # read once, so that what is recorded is what was shown
    if content is None:
        raise SetupError(f"There is no {project.path}, so there is nothing to trust.")
    _, rules = project.as_trusted(content, agents, scopes.locks)
    for rule in rules:  # once trusted, a mistake would stop the gateway
        scopes.reader.rule(Rule, rule)
    print(reveal(f"{project.path}:\n"))
    for line in content.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n").split("\n"):
        print(f"  | {reveal(line)}")
    print("\nOnce trusted, it can allow calls without asking, and can instruct the agent.")
    if not (options.yes or agrees("Trust this file?", "trust it")):
        raise SetupError("Nothing was recorded.")
    project.trust.give(content)
    print("Trusted until the file changes. Restart or reload the gateway to apply it.")
    if options.config:
        print("A gateway that is started with --config reads no project's file.")
    elif not project.agents:
        print("No agent has this folder as its workspace yet, so nothing reads the file.")


def _revoke(project: Project) -> None:
    if not project.trust.exists():
        raise SetupError(f"{project.path} was not trusted.")
    project.trust.revoke()
    print(f"{project.path} is no longer trusted. Restart or reload the gateway to apply that.")
