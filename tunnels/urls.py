"""The public URL that an owner writes in the config."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def public_url(text: str) -> str:
    """The URL in the form that paths are added to. Raises ValueError if it is of no use."""
    parts = urlsplit(text if "://" in text else f"https://{text}")
    if not parts.hostname or not _has_usable_port(text) or re.search(r"[\s?#@]", text):
        raise ValueError('write only a host and perhaps a path, like "https://bot.example.com".')
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in LOOPBACK):
        raise ValueError('this must begin with "https://", since webhooks carry secrets.')
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def _has_usable_port(text: str) -> bool:
    try:
        return urlsplit(text if "://" in text else f"//{text}").port != 0
    except ValueError:
        return False


PublicUrl = Annotated[str, AfterValidator(lambda text: text and public_url(text))]
