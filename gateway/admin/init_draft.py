"""What `turngate init` has gathered. Nothing is written until all of it is saved."""

import os
from itertools import chain, count
from pathlib import Path
from typing import Any

from config import editing
from config.editing import Change
from config.files import read_scopes
from config.places import SYSTEM_FILE, Places
from config.secrets import Secrets
from config.tables import Key
from config.vault import Vault
from gateway.admin import config_trial


class Draft:
    def __init__(self, path: Path | None, secrets: Secrets) -> None:
        self._secrets, self._places = secrets, Places.find(os.environ)
        self.path = (path or self._places.user_file).absolute()
        self.is_new = not self.path.exists()
        source = Path(os.devnull) if self.is_new else self.path
        scopes = read_scopes(source, os.environ, secrets, SYSTEM_FILE)
        self._tables, self._reader = scopes.tables, scopes.reader.within(self.path)
        self._changes: list[Change] = []
        self._typed: dict[Key, str] = {}
        self.variables: list[str] = []  # that the gateway will need

    def written(self, *key: str) -> Any:
        """With its references as they are, or None."""
        found: Any = self._tables
        for part in key:
            found = found.get(part) if isinstance(found, dict) else None
        return found

    def text(self, *key: str) -> str:
        return str(self._reader.expand(".".join(key), self.written(*key) or ""))

    def settings(self, kind: type, *key: str) -> Any:
        return self._reader.read(kind, ".".join(key), self.written(*key) or {})

    def set(self, key: Key, value: Any, comment: str = "", *, extends: bool = False) -> None:
        change = Change(key, value, comment, extends)
        editing.apply(self._tables, change)
        self._changes.append(change)

    def refer(self, key: Key, variable: str) -> None:
        self.set(key, f"${{env:{variable}}}")
        self.variables.append(variable)

    def keep_secret(self, key: Key, value: str) -> None:
        self._typed[key] = value

    def save(self) -> bool:
        """A secret goes under a name that is free, so a refused draft has replaced nothing."""
        vault, added = Vault(self._places, os.environ), list[str]()
        try:
            for key, value in self._typed.items():
                added.append(_store(vault, key, value))
                self.set(key, f"${{vault:{added[-1]}}}")
            return editing.edit(self.path, self._changes, self._check)
        except BaseException:
            for name in added:
                vault.remove(name)
            raise

    def _check(self, path: Path) -> None:
        config_trial.check(path, self._secrets)


def _store(vault: Vault, key: Key, value: str) -> str:
    stem = "_".join(key[1:]).upper().encode("ascii", "ignore").decode()[-60:].lstrip("-")
    names = chain([stem], (f"{stem}_{number}" for number in count(2)))
    name = next(one for one in names if one not in vault.names())
    vault.set(name, value)
    return name
