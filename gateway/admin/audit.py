"""`turngate audit verify|show`. They read only files, so the gateway may be running."""

import json
import os
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Sequence

from config import files
from config.secrets import Secrets
from permissions.audit import chain
from permissions.audit.chain import Broken
from permissions.audit.trail import Trail
from turngate.audit import Entry
from turngate.blocks import SetupError

EMPTY = "The audit trail has no entries. They are recorded while [audit] has enabled = true."
HEADINGS = ("#", "TIME (UTC)", "WHO", "WHAT", "OUTCOME", "ABOUT", "DETAIL")
DETAILS = ("reason", "approvers", "needed", "scope")


def run(options: Namespace) -> None:
    trail = Trail(files.load(options.config, os.environ, Secrets()).state)
    try:
        if options.action == "verify":
            _verify(trail, options.json)
        else:
            _show(trail, options.last, options.json)
    except Broken as error:
        raise SetupError(f"The audit trail is broken: {error}") from None
    except OSError as error:
        raise SetupError(f"{error.filename or trail.path}: {error.strerror}.") from None


def _verify(trail: Trail, as_json: bool) -> None:
    head = trail.verify()
    if as_json:
        print(json.dumps({"entries": head.seq, "hash": head.hash}))
    elif head.seq:
        print(f"The audit trail is intact. It ends at entry {head.seq}, with hash {head.hash}.")
    else:
        print(EMPTY)


def _show(trail: Trail, last: int, as_json: bool) -> None:
    entries = []
    for number, line in deque(enumerate(trail.lines(), 1), last if last > 0 else None):
        try:
            entries.append(chain.decode(line))
        except Broken as error:
            raise Broken(f"{trail.path}, line {number}: {error}.") from None
    if as_json:
        for entry in entries:
            print(chain.encode(entry).decode())
    else:
        print(_table([HEADINGS, *_rows(entries)]) if entries else EMPTY)


def _rows(entries: Sequence[Entry]) -> Iterator[Sequence[str]]:
    subjects: dict[str, str] = {}  # by approval, so that a decision names the call that it is on
    for entry in entries:
        shown = {key: _harmless(str(value)) for key, value in entry.items()}
        approval = shown.get("approval", "")
        if "subject" in shown:
            subjects[approval] = shown["subject"]
        details = [": ".join(shown[key] for key in ("tool", "summary") if key in shown)]
        details += [f"[{key}: {shown[key]}]" for key in DETAILS if key in shown]
        yield (
            shown["seq"],
            shown.get("time", "")[:19].replace("T", " "),
            shown.get("who", "") + (f" ({shown['name']})" if "name" in shown else ""),
            shown.get("kind", ""),
            shown.get("outcome", ""),
            shown.get("call") or subjects.get(approval, approval),
            " ".join(details).strip(),
        )


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _harmless(text: str) -> str:
    """Escapes whatever could steer a terminal, forge a row or turn text around."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
