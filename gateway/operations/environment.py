"""A service's variables, in a private file that systemd and `sh` read alike."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from config import private

HEADER = "# Variables of the turngate service. Add your own; a reinstall keeps them.\n"
ASSIGNMENT = re.compile(
    r"""^[ \t]*(\w+)=(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\n]*))""", re.MULTILINE | re.DOTALL
)
SPECIAL = r'(["\\$`])'  # inside double quotes


def read(path: Path) -> dict[str, str]:
    return {
        name: re.sub(rf"\\{SPECIAL}", r"\1", quoted) or literal or bare.strip()
        for name, quoted, literal, bare in ASSIGNMENT.findall(_text(path))
    }


def extend(path: Path, variables: Mapping[str, str]) -> None:
    """Adds those that it lacks, and changes nothing that is there."""
    with private.PrivateFile(path) as file:
        new = sorted(variables.keys() - read(path).keys())
        lines = [f"{name}={_quoted(variables[name])}\n" for name in new]
        file.write(os.fsencode("".join([(_text(path) or HEADER).rstrip("\n"), "\n", *lines])))


def _quoted(value: str) -> str:
    return '"{}"'.format(re.sub(SPECIAL, r"\\\1", value))


def _text(path: Path) -> str:
    return os.fsdecode(private.read(path) or b"")
