"""`turngate config check`, `show` and `schema`."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path

import tomlkit

from config.files import read_scopes
from config.places import SYSTEM_FILE
from config.secrets import Secrets
from gateway.admin import config_trial
from gateway.admin.config_masking import masked
from gateway.admin.config_schema import schema
from turngate.blocks import SetupError


def run(options: Namespace) -> None:
    with config_trial.masking() as secrets:
        if options.action == "check":
            _check(options.config, secrets)
        elif options.action == "show":
            _show(options.config, secrets)
        else:
            print(json.dumps(schema(), indent=2))


def _check(path: Path | None, secrets: Secrets) -> None:
    setup = config_trial.check(path, secrets)
    path = setup.config.path
    verdict = f"{path} is valid." if path.exists() else f"There is no {path}, and none is needed."
    print(f"{verdict} Channels: {', '.join(setup.channels)}.")


def _show(path: Path | None, secrets: Secrets) -> None:
    """A config that would not start is shown too, since that is when it is wanted."""
    scopes = read_scopes(path, os.environ, secrets, SYSTEM_FILE)
    try:
        config_trial.check(path, secrets)  # in which each block tells its secrets
    except SetupError as error:
        print(secrets.mask(f"A start would fail: {error}"), file=sys.stderr)
    top = dict(scopes.tables)
    for rule in scopes.rules:
        table = top["agents"][rule.agent] if rule.agent else top
        table.setdefault("rules", []).append(rule.table)
    print(tomlkit.dumps(masked((), top, secrets)) or "# Nothing is set.\n", end="")
