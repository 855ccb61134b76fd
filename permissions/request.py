"""A call that awaits a verdict, and what can be learnt about it."""

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from permissions.matching import fold
from permissions.paths import Anchors, names_of, spellings
from permissions.shell.script import Script, analyse
from turngate.tools import Intent, Workspace

PROTECTED_FOLDERS = frozenset({".git", ".turngate"})  # what is written there is later obeyed


@dataclass(frozen=True, slots=True)
class Request:
    tool: str
    arguments: str  # JSON
    intent: Intent
    workspace: Workspace
    who: frozenset[str] = frozenset()  # all the names by which `people` may mean the one who asks
    places: frozenset[str] = frozenset()  # likewise for `where` and the conversation
    guest: bool = False


class Facts:
    """Each is worked out once, and only if a rule or a grant needs it."""

    def __init__(self, request: Request, anchors: Anchors) -> None:
        self.request = request
        self.intent = request.intent
        self.root = request.workspace.root
        self.target = request.intent.reads or request.intent.writes
        self._anchors = anchors

    @cached_property
    def script(self) -> Script:
        return analyse(self.intent.command)

    @cached_property
    def arguments(self) -> dict[str, object]:
        try:
            arguments = json.loads(self.request.arguments)
        except ValueError:  # some models send no text at all for no arguments
            return {}
        return arguments if isinstance(arguments, dict) else {}

    @cached_property
    def target_names(self) -> list[str]:
        return names_of(self.target, self.root) if self.target else []

    @cached_property
    def target_is_folder(self) -> bool:
        return self.target is not None and self.target.is_dir()

    @cached_property
    def paths(self) -> set[Path]:
        """The file that the call is about, both as it was named and where it really is."""
        named = self.arguments.get("path")
        paths = self.meanings(named) if isinstance(named, str) else set()
        return paths | {self.target} if self.target else paths

    @cached_property
    def shell_paths(self) -> set[Path]:
        texts = {word.text for word in self.script.words}
        texts |= {part for text in texts for part in re.split("[=:]", text)}  # as in HEAD:.env
        return {path for text in texts if text for path in self.meanings(text)}

    @cached_property
    def links(self) -> dict[Path, Path]:
        return self._anchors.links(self.root)

    @cached_property
    def spellings(self) -> str:
        paths = self.shell_paths if self.intent.command else self.paths
        return spellings(paths, self.root, self.links)

    @cached_property
    def shell_paths_are_known(self) -> bool:
        script = self.script
        return not (script.unseen or script.moves) and all(word.known for word in script.words)

    @cached_property
    def guarded(self) -> bool:
        """Whether it touches credentials, or writes what git or turngate will obey."""
        return any(self.is_guarded(path) for path in self.paths)

    def is_guarded(self, path: Path) -> bool:
        if self.request.workspace.is_sensitive(path):
            return True
        if self.intent.reads:
            return False
        parts = fold(names_of(path, self.root)[-1]).split("/")
        return not PROTECTED_FOLDERS.isdisjoint(parts) or any(map(path.is_relative_to, self._moved))

    @cached_property
    def _moved(self) -> list[Path]:
        """Where the protected folders really are, if they are links."""
        folders = (self.root / name for name in PROTECTED_FOLDERS)
        return [Path(os.path.realpath(folder)) for folder in folders if folder.is_symlink()]

    def meanings(self, text: str) -> set[Path]:
        try:
            path = self.root / (Path(text).expanduser() if text.startswith("~/") else text)
            return {Path(os.path.normpath(path)), Path(os.path.realpath(path))}
        except ValueError:  # no file has such a name
            return set()
