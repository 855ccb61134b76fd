"""Named secrets in an encrypted file."""

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from config import private
from config.places import Places
from config.spelling import nearest
from turngate.blocks import SetupError

if TYPE_CHECKING:
    from config.sealing import Seal

PASSPHRASE_VARIABLE = "TURNGATE_VAULT_PASSPHRASE"
NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):  # it is not quoted, since it may be a value in the wrong place
        raise SetupError("a secret's name is up to 64 letters, digits, dots, - and _.")


class Vault:
    """It is opened once, when first needed. A change starts from the file as it then is."""

    def __init__(self, places: Places, environ: Mapping[str, str]) -> None:
        self._path, self._key_file = places.state / "vault" / "secrets", places.vault_key
        self._passphrase = environ.get(PASSPHRASE_VARIABLE, "")
        self._opened: dict[str, str] | None = None

    def names(self) -> list[str]:
        return sorted(self._entries())

    def get(self, name: str) -> str:
        check_name(name)
        if name not in self._entries():
            raise self._missing(name, f" Add it with `turngate vault set {name}`.")
        return self._entries()[name]

    def set(self, name: str, value: str) -> None:
        check_name(name)
        with private.PrivateFile(self._path) as file:
            self._opened = None
            self._save(file, {**self._entries(), name: value})

    def remove(self, name: str) -> None:
        check_name(name)
        with private.PrivateFile(self._path) as file:
            self._opened = None
            if name not in self._entries():
                raise self._missing(name)
            self._save(file, {key: value for key, value in self._entries().items() if key != name})

    def _entries(self) -> dict[str, str]:
        if self._opened is None:
            sealed = private.read(self._path)
            self._opened = {} if sealed is None else json.loads(self._seal().open(sealed))
        return self._opened

    def _save(self, file: private.PrivateFile, entries: dict[str, str]) -> None:
        if entries:
            file.write(self._seal().close(json.dumps(entries).encode()))
        else:  # so that the next one may have another kind of key
            file.remove()
        self._opened = entries

    def _seal(self) -> "Seal":
        from config.sealing import Seal  # only those who keep a vault wait for `cryptography`

        return Seal(self._path, self._key_file, PASSPHRASE_VARIABLE, self._passphrase)

    def _missing(self, name: str, advice: str = "") -> SetupError:
        close = nearest(name, self._entries())
        hint = f' Did you mean "{close}"?' if close else advice
        return SetupError(f'the vault has no "{name}".{hint}')
