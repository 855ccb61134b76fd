"""Requests from the internet, as the public listener hands them on. Trust nothing in one."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class WebRequest:
    headers: Mapping[str, str]  # looked up in any letter case
    body: bytes


@dataclass(frozen=True, slots=True)
class WebResponse:
    status: int
    text: str = ""
    media_type: str = "text/plain"
    retry_after: int | None = None
