"""What a server's error means, and what the person can do about it."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

Kind = Literal["transient", "setup", "request"]

TOO_LONG = "This conversation is too long for the model. Start a fresh one with `/new`."
NO_CREDIT = "The model's account is out of credit or quota. Check its billing and limits."
BAD_KEY = "The model's server refused the API key. Set `{variable}`, or `api_key` under {table}."
BAD_URL = "Check `base_url` under {table}."
CRASHED = "The model's server failed with status 500."

# Servers disagree on the status of these, so their words decide. The first match wins.
BY_WORDS: list[tuple[str, Kind, str]] = [
    (r"insufficient_quota|credit balance|specified (\w+ )?API usage limits", "setup", NO_CREDIT),
    (r"API key not valid|incorrect API key", "setup", BAD_KEY),
    (
        r"context_length_exceeded|(prompt|input) is too long|request too large"
        r"|maximum (context|prompt) length|exceeds? (the )?(available )?context"
        r"|exceeds the maximum number of tokens",
        "request",
        TOO_LONG,
    ),
    (r"image input|image_url", "request", "The model's server refused an image."),
    (
        r"tools with reasoning_effort are not supported",
        "setup",
        'This model cannot use tools while it reasons. Set `reasoning_effort = "none"` under '
        "{table}, or choose another `model` under `[agent]`.",
    ),
    (
        r"does not support tools|'reasoning_effort' does not support",
        "setup",
        "This model does not suit the settings. Choose another `model` under `[agent]`.",
    ),
]
BY_STATUS: dict[int, tuple[Kind, str]] = {
    401: ("setup", BAD_KEY),
    402: ("setup", NO_CREDIT),
    403: ("setup", "Access was refused. Check that the key for {table} may use this model."),
    404: ("setup", f"The model was not found. Check `model` under `[agent]`. {BAD_URL}"),
    405: ("setup", f"This is not a model's address. {BAD_URL}"),
    408: ("transient", "The model's server timed out."),
    409: ("transient", "The model's server is busy."),
    413: ("request", TOO_LONG),
    429: ("transient", "The model's rate limit was reached."),
    500: ("transient", CRASHED),
    529: ("transient", "The model is overloaded."),
}
# An error inside a stream has no status of its own.
STATUS_BY_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class Failure(Exception):
    """A server's error in its own words, which may hold secrets."""

    def __init__(self, status: int, body: str, retry_after: float | None = None) -> None:
        super().__init__(status)
        self.status, self.body, self.retry_after = status, body, retry_after

    @classmethod
    def in_stream(cls, error: Any) -> "Failure":
        fields = error if isinstance(error, dict) else {}
        code = str(fields.get("code"))
        status = STATUS_BY_TYPE.get(str(fields.get("type")), 500)
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else status, json.dumps(error))

    def diagnose(self) -> tuple[Kind, str]:
        """The kind, and advice in which `{table}` and `{variable}` are yet to be filled in."""
        for pattern, kind, advice in BY_WORDS:
            if re.search(pattern, self.body, re.IGNORECASE):
                return kind, advice
        if self.status in BY_STATUS:
            return BY_STATUS[self.status]
        if self.status >= 500:
            return "transient", f"The model's server failed with status {self.status}."
        if self.status >= 400:
            return "request", "The model's server refused the request."
        if self.status >= 300:
            return "setup", f"The model's server redirects to another address. {BAD_URL}"
        return "setup", f"The server did not answer with a model's event stream. {BAD_URL}"

    def words(self) -> str:
        """The message inside a JSON body; of any other body, all."""
        try:
            found = json.loads(self.body)
        except (ValueError, RecursionError):
            return self.body
        for key in ("error", "message"):
            if isinstance(found, dict):
                found = found.get(key, found)
        return found if isinstance(found, str) else self.body


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, in any of the three ways to say so."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else float(value) / per_second
        except (ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    return None
