"""Tells secrets by their keys, which works even in a table that no block has read."""

import re
from typing import Any

from config.secrets import Secrets
from config.tables import REFERENCE, Key
from turngate.tools import MASK

SECRET_NAME = re.compile(r"token(?!s)|secret(?!s)|pass(word|phrase)|api_?key|authorization", re.I)
LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<==)[^&\s]+")


def is_literal_secret(key: Key, value: object) -> bool:
    if isinstance(value, dict):
        return False
    lent = key[0] == "lend" and key[-1] != "tool"
    secret = lent or "headers" in key[:-1] or SECRET_NAME.search(key[-1])
    return bool(secret and value) and not REFERENCE.fullmatch(str(value).strip())


def masked(key: Key, value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {name: masked((*key, name), item, secrets) for name, item in value.items()}
    if isinstance(value, list):
        return [masked(key, item, secrets) for item in value]
    if is_literal_secret(key, value):
        return MASK
    if not isinstance(value, str):
        return value
    if key[-1].endswith(("url", "endpoint")):
        value = LOGIN_OR_QUERY.sub(lambda m: m[0] if REFERENCE.fullmatch(m[0]) else MASK, value)
    return secrets.mask(value)
