import json
import logging

import pytest

from config.secrets import Secrets
from gateway.logs import Formatter

SECRET = 'a "quoted" sécret value'
NAME = "Eve\n2030-01-01 00:00:00 INFO forged\r\x1b[2J\x9b\u2028\u202e"


def logged(text, *, terminal, error=None):
    (secrets := Secrets()).add(SECRET)
    failure = error and (type(error), error, None)
    record = logging.LogRecord("gateway", logging.ERROR, "", 0, "from %s", (text,), failure)
    return Formatter(secrets, terminal=terminal).format(record)


@pytest.mark.parametrize("terminal", [True, False])
def test_secrets_are_masked_in_messages_and_tracebacks(terminal):
    line = logged(SECRET, terminal=terminal, error=ValueError(SECRET))
    assert "ValueError" in line
    assert "quoted" not in line


def test_away_from_a_terminal_an_entry_is_one_line_of_json():
    line = logged(NAME, terminal=False)
    assert line.isprintable()
    assert json.loads(line).items() > {"level": "error", "message": f"from {NAME}"}.items()


def test_on_a_terminal_a_name_can_neither_forge_an_entry_nor_steer_the_screen():
    first, second = logged(NAME, terminal=True).split("\n")
    assert first.endswith("ERROR   from Eve")
    assert second.startswith("    ")
    assert second.isprintable()
