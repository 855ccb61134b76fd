"""The system's file and the user's, merged."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from config import documents
from config.layers import Layer, merged, walk
from config.locks import Locks
from config.settings import RuleTable
from config.tables import Reader
from turngate.blocks import SetupError


@dataclass(frozen=True, slots=True)
class Scopes:
    system: Layer
    locks: Locks
    tables: dict[str, Any]
    rules: list[RuleTable]
    reader: Reader

    @classmethod
    def read(cls, system: Path, user: Path, reader: Reader, *, required: bool) -> "Scopes":
        top = documents.parse(system, documents.read(system) or b"")
        locks = Locks.of(system, top.pop("locked", []), reader)
        first = Layer.of(system, top, reader)
        scopes = cls(first, locks, {}, [], reader)._with(first)
        if user.resolve() == system.resolve() and system.exists():
            return scopes
        if (content := documents.read(user)) is None:
            if required:
                raise SetupError(f"{user}: No such file or directory.")
            return scopes
        second = Layer.of(user, documents.parse(user, content), reader)
        locks.check(second)
        return replace(scopes, reader=replace(scopes.reader, source=str(user)))._with(second)

    def _with(self, layer: Layer) -> "Scopes":
        origins = {".".join(key): layer.path for key, _ in walk(layer.tables)}
        return replace(
            self,
            tables=merged(self.tables, layer.tables),
            rules=[*self.rules, *layer.rules],
            reader=replace(self.reader, origins={**self.reader.origins, **origins}),
        )
