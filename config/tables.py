"""Turns a table of the config into a settings dataclass, or says what is wrong with it."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from config.secrets import Secrets
from turngate.blocks import SetupError

T = TypeVar("T")

REFERENCE = re.compile(r"\$\{(env|vault):([^}]*)\}")
MISTAKEN_REFERENCE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")


def suggest(word: str, known: Collection[str]) -> str:
    swapped = [one for one in known if sorted(one) == sorted(word.lower())]
    if close := swapped or difflib.get_close_matches(word.lower(), known, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"The choices are: {', '.join(sorted(known))}." if known else "It takes no settings."


@dataclass(frozen=True, slots=True)
class Reader:
    source: str  # the file, as errors name it
    environ: Mapping[str, str]
    secrets: Secrets

    def error(self, key: str, cause: str) -> SetupError:
        return SetupError(": ".join(filter(None, (self.source, key, cause))))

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
                values[name] = self._expand(f"{key}.{name}", table[name])
            elif found := self.environ.get(variable, "").strip():
                values[name] = found
            if not values.get(name) and setting.default is setting.default_factory is MISSING:
                hint = f", or set the variable {variable}" if variable else ""
                raise self.error(f"{key}.{name}", f"missing. Add it under [{key}]{hint}.")
            if isinstance(values.get(name), bool) and not isinstance(setting.default, bool):
                raise self.error(f"{key}.{name}", "this cannot be true or false.")
            if setting.metadata.get("secret") and isinstance(values.get(name), str):
                self._keep_secret(f"{key}.{name}", values[name])
        try:
            return TypeAdapter(kind).validate_python(values) if values else kind()
        except ValidationError as error:
            problem = error.errors()[0]  # its message never quotes the value
            where = ".".join([key, *map(str, problem["loc"][:1])])
            raise self.error(where, problem["msg"].removeprefix("Value error, ")) from None

    def _expand(self, key: str, value: Any) -> Any:
        def resolve(reference: re.Match[str]) -> str:
            scheme, name = reference.groups()
            if scheme == "vault":
                raise self.error(key, "there is no vault in this version. Use ${env:NAME}.")
            if name.strip() not in self.environ:
                raise self.error(key, f"the variable {name} is not set.")
            return self.environ[name.strip()]

        if isinstance(value, list):
            return [self._expand(key, item) for item in value]
        return REFERENCE.sub(resolve, value).strip() if isinstance(value, str) else value

    def _keep_secret(self, key: str, value: str) -> None:
        if mistaken := MISTAKEN_REFERENCE.fullmatch(value):
            raise self.error(key, f'to read a variable, write "${{env:{mistaken[1]}}}".')
        if not re.fullmatch(r"[!-~]*", value):
            raise self.error(
                key, "it holds a space or a character that no token has. Copy it again."
            )
        self.secrets.add(value)
