"""What every provider that speaks HTTP is configured with."""

import math
from dataclasses import dataclass

from yarl import URL


@dataclass(frozen=True, slots=True)
class HttpSettings:
    api_key: str
    base_url: str
    stall_timeout: float = 600.0  # seconds with no new content; a model may reason in silence

    def __post_init__(self) -> None:
        if not is_http(self.base_url):
            raise ValueError("base_url must be an address that starts with http:// or https://")
        if not all("!" <= character <= "~" for character in self.api_key.strip()):
            raise ValueError("api_key holds a space or a character that no key has")
        if not 0 < self.stall_timeout < math.inf:
            raise ValueError("stall_timeout must be a positive number of seconds")


def is_http(address: str) -> bool:
    try:
        url = URL(address)
        return url.scheme in ("http", "https") and bool(url.host) and " " not in address
    except ValueError:
        return False
