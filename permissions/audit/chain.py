"""Numbers entries and binds each to the one before it by a hash."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

from turngate.audit import Entry


class Head(NamedTuple):
    """Where a chain ends."""

    seq: int = 0
    hash: str = ""

    @classmethod
    def at(cls, entry: Entry) -> "Head":
        return cls(int(entry["seq"]), str(entry["hash"]))


class Broken(Exception):
    """The message says what is wrong with a line."""


def encode(entry: Entry) -> bytes:
    """One line of printable ASCII, without its ending."""
    return json.dumps(entry, separators=(",", ":")).encode()


def decode(line: bytes) -> Entry:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise Broken("it is not JSON") from None
    if not (isinstance(entry, dict) and isinstance(entry.get("seq"), int) and "hash" in entry):
        raise Broken("it is not an audit entry")
    return entry


def extend(head: Head, entries: Iterable[Entry]) -> list[Entry]:
    chained = []
    for entry in entries:
        chained.append(_sealed({"seq": head.seq + 1, **entry, "prev": head.hash}))
        head = Head.at(chained[-1])
    return chained


def follow(head: Head, line: bytes) -> Head:
    """The head after `line`. Raises Broken unless it is, byte for byte, a link that fits."""
    entry = decode(line)
    if encode(_sealed({key: entry[key] for key in entry if key != "hash"})) != line:
        raise Broken("it was changed after it was written")
    if entry["seq"] != head.seq + 1:
        raise Broken(f"it holds entry {entry['seq']}, where entry {head.seq + 1} belongs")
    if entry.get("prev") != head.hash:
        raise Broken("it does not follow from the line before it")
    return Head.at(entry)


def _sealed(entry: Entry) -> Entry:
    return {**entry, "hash": hashlib.sha256(encode(entry)).hexdigest()}
