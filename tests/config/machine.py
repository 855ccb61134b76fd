"""A home, a system file and a project, all in a scratch folder."""

import os

from config import files
from config.places import Places
from config.secrets import Secrets
from config.trust import Trust
from config.vault import PASSPHRASE_VARIABLE, Vault
from permissions.rule import Rule


class Machine:
    def __init__(self, folder, monkeypatch):
        monkeypatch.setenv("HOME", str(folder))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "settings"))
        monkeypatch.setenv("TURNGATE_HOME", str(folder / "home"))
        monkeypatch.delenv(PASSPHRASE_VARIABLE, raising=False)
        self.places = Places.find(os.environ)
        self.system, self.user = folder / "etc/config.toml", self.places.user_file
        self.workspace = self.places.workspace("")
        self.project = self.workspace / ".turngate/config.toml"
        self.vault_file = self.places.state / "vault/secrets"

    @property
    def vault(self):
        return Vault(self.places, os.environ)

    def write(self, **texts):
        for scope, text in texts.items():
            path = getattr(self, scope)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def trust(self, text):
        self.write(project=text)
        Trust(self.places.state, self.workspace).give(text.encode())

    def load(self, path=None, **texts):
        self.write(**texts)
        return files.load(path, os.environ, Secrets(), system=self.system, rule_kind=Rule)
