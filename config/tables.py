"""Turns a table of the config into a settings dataclass, or says what is wrong with it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from config.secrets import Secrets
from config.settings import RuleTable
from config.spelling import suggest as suggest
from config.vault import Vault
from turngate.blocks import SetupError

T = TypeVar("T")
Key = tuple[str, ...]

REFERENCE = re.compile(r"\$\{(env|vault):([^}]*)\}")
MISTAKEN_REFERENCE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")


class Verbatim(str):
    """Text in which a reference stays as it was written."""


@dataclass(frozen=True, slots=True)
class Reader:
    source: str  # the file that errors name, for a key that no file sets
    environ: Mapping[str, str]
    secrets: Secrets
    vault: Vault
    origins: Mapping[str, Path] = field(default_factory=dict)  # the last file to set each key

    def within(self, path: Path) -> "Reader":
        return replace(self, source=str(path), origins={})

    def origin(self, key: str) -> str:
        """The file that sets the key, or else the nearest table above it."""
        while key and key not in self.origins:
            key = key.rpartition(".")[0]
        return str(self.origins.get(key, self.source))

    def error(self, key: str, cause: str) -> SetupError:
        return SetupError(": ".join(filter(None, (self.origin(key), key, cause))))

    def path(self, key: str, text: str) -> Path:
        """A relative path counts from the file that set it, wherever the gateway is started."""
        try:
            return (Path(self.origin(key)).parent / Path(text).expanduser()).resolve()
        except (RuntimeError, ValueError) as error:
            raise self.error(key, f"this is not a usable path: {error}") from None

    def table(self, key: str, value: object) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.error(key, f"this must be a table, begun by a line [{key}].")
        return value

    def check_keys(self, key: str, table: Mapping[str, Any], known: Collection[str]) -> None:
        for name in table:
            if name not in known:
                raise self.error(
                    f"{key}.{name}".lstrip("."), f"unknown key. {suggest(name, known)}"
                )

    def read(self, kind: type[T], key: str, table: object, others: Collection[str] = ()) -> T:
        """`others` are keys of the same table that something else reads."""
        table = self.table(key, table)
        settings = fields(kind)  # type: ignore[arg-type]
        self.check_keys(key, table, [*(setting.name for setting in settings), *others])
        values = {}
        for setting in settings:
            name, variable = setting.name, setting.metadata.get("env", "")
            if name in table:
                values[name] = self.expand(f"{key}.{name}", table[name])
            elif found := self.environ.get(variable, "").strip():
                values[name] = found
            if not values.get(name) and setting.default is setting.default_factory is MISSING:
                hint = f", or set the variable {variable}" if variable else ""
                place = "to the rule" if ": " in key else f"under [{key}]"
                raise self.error(f"{key}.{name}", f"missing. Add it {place}{hint}.")
            if isinstance(values.get(name), bool) and not isinstance(setting.default, bool):
                raise self.error(f"{key}.{name}", "this cannot be true or false.")
            if setting.metadata.get("secret") and isinstance(values.get(name), str):
                self._keep_secret(f"{key}.{name}", values[name], setting.metadata["token"])
        try:
            return TypeAdapter(kind).validate_python(values) if values else kind()
        except ValidationError as error:
            problem = error.errors()[0]  # its message never quotes the value
            where = ".".join([key, *map(str, problem["loc"][:1])])
            raise self.error(where, problem["msg"].removeprefix("Value error, ")) from None

    def rule(self, kind: type[T], rule: RuleTable) -> T:
        """Its errors name the rule's own file and number."""
        return replace(self, source="", origins={}).read(kind, rule.source, rule.table)

    def expand(self, key: str, value: Any) -> Any:
        """The value with each reference in it replaced, at any depth."""
        if isinstance(value, list):
            return [self.expand(key, item) for item in value]
        if isinstance(value, dict):
            return {name: self.expand(f"{key}.{name}", item) for name, item in value.items()}
        if not isinstance(value, str) or isinstance(value, Verbatim):
            return value
        return REFERENCE.sub(lambda m: self._resolve(key, m[1], m[2].strip()), value.strip())

    def _resolve(self, key: str, scheme: str, name: str) -> str:
        if scheme == "env":
            if name not in self.environ:
                raise self.error(key, f"the variable {name} is not set.")
            return self.environ[name].strip()
        try:
            value = self.vault.get(name)
        except SetupError as error:
            raise self.error(key, str(error)) from None
        self.secrets.add(value)
        return value

    def _keep_secret(self, key: str, value: str, token: bool) -> None:
        if mistaken := MISTAKEN_REFERENCE.fullmatch(value):
            raise self.error(key, f'to read a variable, write "${{env:{mistaken[1]}}}".')
        if token and not re.fullmatch(r"[!-~]*", value):
            raise self.error(
                key, "it holds a space or a character that no token has. Copy it again."
            )
        self.secrets.add(value)
