"""Changes some keys of a config file, and leaves the rest as its owner wrote it."""

import codecs
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from config import documents, private
from config.layers import NAMED_TABLES
from config.settings import listed
from config.tables import Key
from turngate.blocks import SetupError

HEADING = """\
# turngate's config. After a change, run `turngate config check`, then restart or send SIGHUP.
# "${env:NAME}" is a variable, and "${vault:NAME}" a secret from `turngate vault set NAME`.
"""

Table = MutableMapping[str, Any]


@dataclass(frozen=True, slots=True)
class Change:
    key: Key
    value: Any  # None removes the key, and {} only sees to it that the table is there
    comment: str = ""  # for a key that is new
    extends: bool = False  # the value's items join those that are listed already


def edit(path: Path, changes: Sequence[Change], check: Callable[[Path], object]) -> bool:
    """False if the file said it all already. `check` raises SetupError to refuse a draft.

    The changes are made to the file as it is under the lock, so no other edit is lost.
    """
    with private.PrivateFile(path.resolve()) as file:  # a link to the file stays one
        before = documents.read(path)
        after = changed(path, HEADING.encode() if before is None else before, changes)
        _check_draft(path, after, check)
        if after != before:
            file.write(after)
        return after != before


def changed(path: Path, content: bytes, changes: Sequence[Change]) -> bytes:
    expected = documents.parse(path, content)
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    ending = "\r\n" if content.count(b"\r\n") == content.count(b"\n") > 0 else "\n"
    text = content.decode("utf-8-sig").replace(ending, "\n")
    for change in changes:
        apply(expected, change)
        drafts = (one for one in _drafts(text, change) if _meaning(one) == expected)
        if (draft := next(drafts, None)) is None:
            key = ".".join(change.key)
            raise SetupError(f"{path}: {key} cannot be changed safely here. Use an editor.")
        text = draft
    return mark + text.replace("\n", ending).encode()


def _drafts(text: str, change: Change) -> Iterator[str]:
    """Ways to make a change, not all of them right. The least intrusive comes first.

    A new table goes at the end, since tomlkit can misplace one among dotted keys or split tables.
    """
    yield text
    addition = tomlkit.document()
    apply(addition, change)
    yield text.removesuffix("\n") + "\n\n" + addition.as_string()
    document = tomlkit.parse(text)
    apply(document, change)
    yield document.as_string()


def _meaning(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def apply(top: Table, change: Change) -> None:
    """To a document, or to plain tables."""
    *above, name = _as_spelt(top, change.key)
    table = top
    for part in above:
        if part not in table and change.value is None:
            return
        if part not in table:
            table[part] = {}
        if not isinstance(table := table[part], MutableMapping):
            raise SetupError(f"{'.'.join(change.key)}: {part} is not a table.")
    if change.value is None:
        table.pop(name, None)
    elif name not in table:
        table[name] = _commented(table, change)
    elif change.extends:
        _extend(table, name, change.value)
    elif change.value not in ({}, table[name]):
        table[name] = change.value


def _as_spelt(top: Mapping[str, Any], key: Key) -> Key:
    """[channels.Slack] is the table of slack."""
    if len(key) < 2 or key[0] not in NAMED_TABLES or not isinstance(top.get(key[0]), Mapping):
        return key
    name = next((one for one in top[key[0]] if one.lower() == key[1].lower()), key[1])
    return key[0], name, *key[2:]


def _commented(table: Table, change: Change) -> Any:
    value = change.value.copy() if isinstance(change.value, list | dict) else change.value
    if not change.comment or type(table) is dict or isinstance(table, InlineTable):
        return value
    item = tomlkit.item(value).comment(change.comment)
    item.trivia.comment_ws = "  "
    return item


def _extend(table: Table, name: str, items: Sequence[str]) -> None:
    present = listed(table[name])
    if new := [one for one in items if one not in map(str, present)]:
        if isinstance(table[name], list):
            table[name].extend(new)
        else:
            table[name] = [*present, *new]


def _check_draft(path: Path, content: bytes, check: Callable[[Path], object]) -> None:
    """The draft lies beside the file, so that relative paths mean the same."""
    with (
        private.explained(path),
        tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft,
    ):
        draft.write(content)
        draft.flush()
        try:
            check(Path(draft.name))
        except SetupError as error:
            raise SetupError(str(error).replace(draft.name, str(path))) from None
