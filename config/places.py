"""Where turngate keeps things."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path, user_data_path

SYSTEM_FILE = Path("/etc/turngate/config.toml")
PROJECT_FILE = Path(".turngate/config.toml")  # in a workspace


@dataclass(frozen=True, slots=True)
class Places:
    home: Path
    config_folder: Path

    @classmethod
    def find(cls, environ: Mapping[str, str]) -> "Places":
        home = Path(environ.get("TURNGATE_HOME") or user_data_path("turngate")).expanduser()
        return cls(home.resolve(), user_config_path("turngate").absolute())

    @property
    def state(self) -> Path:
        return self.home / "state"

    @property
    def user_file(self) -> Path:
        return self.config_folder / "config.toml"

    @property
    def vault_key(self) -> Path:
        """Apart from the state, so that a copy of that is useless alone."""
        return self.config_folder / "vault.key"

    def workspace(self, chosen: str) -> Path:
        return Path(chosen or self.home / "workspace").resolve()
