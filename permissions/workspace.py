"""The boundary around the folder that file tools work in."""

import os
import re
import stat
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from turngate.tools import ToolError

SENSITIVE_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".azure", ".kube", ".password-store"})
SENSITIVE_FILES = """
    .env .env.* .env-* .env_* *.env .envrc .dev.vars
    id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .s3cfg .boto .vault-token
    .git-credentials .git/config .docker/config.json .config/gh/hosts.yml .config/gcloud/*
    credentials credentials.json .credentials.json credentials.toml service-account*.json
    client_secret*.json secrets.json secrets.toml secrets.yaml secrets.yml
    *.tfvars *.tfstate *.tfstate.backup .*_history
""".split()  # noqa: SIM905 - rows of related names read better than one name to a line
HARMLESS_ENDINGS = (".example", ".sample", ".template", ".dist", "example.env", ".pub")

_SENSITIVE_FILE = re.compile(
    "/(?:{})$".format("|".join(re.escape(name).replace(r"\*", "[^/]*") for name in SENSITIVE_FILES))
)

Identity = tuple[int, int]  # device and inode: the same for a file however its name is spelled


class Folder:
    """A workspace: all that is under `root`, except what is at or under a path in `off_limits`.

    Each file in `lent` belongs to it too, wherever it lies. The folder around such a file does not.
    """

    def __init__(self, root: Path, off_limits: Sequence[Path], lent: Sequence[Path] = ()) -> None:
        self._root = Path(os.path.realpath(root))
        self._off_limits = [os.path.realpath(path) for path in off_limits]
        self._lent = lent

    @property
    def root(self) -> Path:
        return self._root

    def resolve(self, path: str) -> Path:
        try:
            real = os.path.realpath(self._root / _expand_home(path))
            if self._is_lent(real):
                return Path(real)
            if not _is_within(real, str(self._root)):
                raise ToolError(f"{path!r} is outside the workspace, {self._root}.")
            if self._is_off_limits(real):
                raise ToolError(f"{path!r} belongs to turngate itself and is off limits.")
        except OSError as error:
            raise ToolError(f"The path cannot be used: {error.strerror}.") from error
        except (ValueError, RuntimeError) as error:  # NUL, a lone surrogate, endless links
            raise ToolError(f"The path cannot be used: {error}.") from error
        return Path(real)

    def is_sensitive(self, path: Path) -> bool:
        return _has_sensitive_name(path) or self._is_linked_as_dotenv(path)

    def _is_lent(self, real: str) -> bool:
        """Only the folder's links are followed: a link in the file's place lends nothing."""
        folder, name = os.path.split(real)
        return any(
            file.name == name and os.path.realpath(file.parent) == folder for file in self._lent
        )

    def _is_off_limits(self, real: str) -> bool:
        lineage = _lineage(real)
        for limit in self._off_limits:
            identity = _identity(limit)
            if identity in lineage:
                return True
            # What does not exist yet has only a name, which the file system may take in any case.
            if identity is None and _is_within(_fold(real), _fold(limit)):
                return True
        return False

    def _is_linked_as_dotenv(self, path: Path) -> bool:
        """Projects often keep `.env` as a link to a plainly named file beside or below it."""
        identity = _identity(path)
        depth = max(len(path.parts) - len(self._root.parts), 0)
        return identity is not None and any(
            _identity(f"{folder}/.env") == identity for folder in path.parents[:depth]
        )


def _expand_home(path: str) -> Path:
    """Only `~` alone means home: `~$notes.docx` is an ordinary name."""
    return Path(path).expanduser() if path.partition("/")[0] == "~" else Path(path)


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _identity(path: str | Path) -> Identity | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - a search gets here for every file
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _lineage(real: str) -> set[Identity]:
    """The identities of a real path and of the folders above it, as far as they exist."""
    lineage = set()
    while real:
        try:
            status = os.lstat(real)
        except FileNotFoundError:
            pass
        else:
            # At a loop `realpath` gives up in silence and leaves later links unfollowed.
            if stat.S_ISLNK(status.st_mode):
                raise ToolError("The path cannot be used: its symbolic links form a loop.")
            lineage.add((status.st_dev, status.st_ino))
        real = real.rpartition("/")[0]
    return lineage


def _has_sensitive_name(path: Path) -> bool:
    name = _fold(str(path))
    if not SENSITIVE_FOLDERS.isdisjoint(name.split("/")):
        return True
    return not name.endswith(HARMLESS_ENDINGS) and _SENSITIVE_FILE.search(name) is not None
