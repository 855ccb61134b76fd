"""The log: lines to read on a terminal, and one JSON object to a line anywhere else.

Libraries put tokens in their messages and tracebacks, so both are masked, and before anything is
escaped: an escaped secret would no longer be recognised.
"""

import json
import logging
import sys
from datetime import UTC, datetime

from config.secrets import Secrets
from gateway.text.literals import reveal

OWN_PACKAGES = ("gateway", "session", "channels", "agent", "config", "permissions", "tunnels")
CONTINUATION = "\n    "  # so that no text can pass for an entry of its own


class Formatter(logging.Formatter):
    def __init__(self, secrets: Secrets, *, terminal: bool) -> None:
        super().__init__()
        self._mask, self._terminal = secrets.mask, terminal

    def format(self, record: logging.LogRecord) -> str:
        message = self._mask(record.getMessage())
        traceback = self._mask(self.formatException(record.exc_info)) if record.exc_info else ""
        time = datetime.fromtimestamp(record.created, UTC)
        if self._terminal:
            lines = map(reveal, f"{message}\n{traceback}".rstrip().split("\n"))
            heading = f"{time.astimezone():%Y-%m-%d %H:%M:%S} {record.levelname:7}"
            return f"{heading} {CONTINUATION.join(lines)}"
        entry = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        }
        return json.dumps(entry | {"traceback": traceback} if traceback else entry)


def configure(secrets: Secrets) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(secrets, terminal=sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    for package in OWN_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
