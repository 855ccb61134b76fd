"""Names and quotations, made fit to show and to put before a model."""

from collections.abc import Sequence
from dataclasses import replace

from config.secrets import Secrets
from turngate.chat import Remark
from turngate.principals import Principal

MAX_NAME_CHARS = 64
MAX_REMARKS, MAX_QUOTED_CHARS = 50, 16_000


def clean(person: Principal) -> Principal:
    name = _plain(person.name) or person.id
    return person if name == person.name else replace(person, name=name)


def quotable(remarks: Sequence[Remark], secrets: Secrets) -> tuple[Remark, ...]:
    masked = (Remark(_plain(one.speaker), secrets.mask(one.text)) for one in remarks)
    return tuple(recent([*dict.fromkeys(masked)]))


def recent(remarks: Sequence[Remark]) -> list[Remark]:
    """As many of the latest as fit the limit on quoted text."""
    kept, room = list[Remark](), MAX_QUOTED_CHARS
    for remark in reversed(remarks[-MAX_REMARKS:]):
        if room > 0:
            kept.insert(0, replace(remark, text=remark.text[:room]))
            room -= len(remark.text)
    return kept


def _plain(name: str) -> str:
    """People choose their names. One must not break a line, or close the brackets around it."""
    return "".join(c for c in name[:MAX_NAME_CHARS] if c.isprintable() and c not in "[]")
