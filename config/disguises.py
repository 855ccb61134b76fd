"""The forms in which ordinary programs print a secret. They catch accidents, not a thief."""

import json
from base64 import b64encode, encodebytes, urlsafe_b64encode
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

PEM_BOUNDARY = "-----"  # such a line is the same in every key


def disguises(value: str) -> set[str]:
    escaped = json.dumps(value)[1:-1]
    lines = (line.strip() for line in value.splitlines())  # as `grep` or a numbered listing shows
    return {
        value,
        *(line for line in lines if not line.startswith(PEM_BOUNDARY)),
        quote(value),
        quote(value, safe=""),
        quote_plus(value),
        escaped,
        escaped.replace("/", r"\/"),
        json.dumps(value, ensure_ascii=False)[1:-1],
        *_base64(value.encode()),
    }


def _base64(data: bytes) -> Iterator[str]:
    """The characters that the secret alone decides, wherever it stands in what was encoded."""
    for lead in range(3):
        padded = bytes(lead) + data
        first, last = (lead * 8 + 5) // 6, len(padded) * 8 // 6  # a character holds six bits
        for encode in (b64encode, urlsafe_b64encode):
            yield encode(padded)[first:last].decode()
    whole_groups = data[: len(data) - len(data) % 3]
    yield encodebytes(whole_groups).decode().strip()  # in lines, as the `base64` command writes
