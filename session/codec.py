"""Dataclasses to and from the JSON that a store holds."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from turngate.events import Event, Fact

T = TypeVar("T")

_EVENTS = {fact.__name__: Event[fact] for fact in get_args(Fact)}  # type: ignore[valid-type]


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def encode(value: object) -> bytes:
    """For plain data. It needs no schema, so a first turn builds none."""
    return to_json(value)


def encode_as(kind: type[T], value: T) -> bytes:
    return _adapter(kind).dump_json(value)


def decode(kind: type[T], data: bytes) -> T:
    value: T = _adapter(kind).validate_json(data)
    return value


def decode_event(data: bytes) -> Event[Fact]:
    fields = from_json(data)
    event: Event[Fact] = _adapter(_EVENTS[fields["type"]]).validate_python(fields)
    return event
