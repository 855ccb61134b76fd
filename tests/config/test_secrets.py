import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.secrets import Secrets
from turngate.tools import MASK

SECRET = 'p@ss/wörd "with" ???>>> signs'
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\nab\nkqhkiG9w0BAQEFAASCBK\n-----END KEY-----"


def knowing(*values):
    secrets = Secrets()
    for value in values:
        secrets.add(value)
    return secrets


@pytest.mark.parametrize(
    "encode",
    [
        str,
        quote,
        quote_plus,
        lambda text: quote(text, safe=""),
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    ],
)
@pytest.mark.parametrize("value", [SECRET, PEM])
def test_an_escaped_secret_is_masked(value, encode):
    assert knowing(value).mask(f"<{encode(value)}>") == f"<{MASK}>"
    assert knowing(value).are_in(encode(value).encode())


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@given(before=st.binary(max_size=5), after=st.binary(max_size=5))
def test_base64_is_masked_at_any_alignment(encode, before, after):
    masked = knowing(SECRET).mask(encode(before + SECRET.encode() + after).decode())
    left, right = masked.split(MASK)
    assert len(left) <= 7
    assert len(right) <= 11


def test_base64_in_lines_is_masked():
    masked = knowing(PEM).mask(base64.encodebytes(f"{PEM}\n".encode()).decode())
    assert masked.startswith(MASK)
    assert len(masked) <= len(MASK) + 5


def test_lines_of_a_secret_are_masked_apart_from_each_other():
    listing = "\r\n".join(f"{n}: {line}" for n, line in enumerate(PEM.splitlines()))
    assert knowing(PEM).mask(listing).split("\r\n")[:2] == ["0: -----BEGIN KEY-----", f"1: {MASK}"]


def test_secrets_that_overlap_leave_nothing_of_either():
    assert knowing("abcdefghijkl", "ghijklmnopqr").mask("<abcdefghijklmnopqr>") == f"<{MASK}>"


@pytest.mark.parametrize("value", [SECRET, PEM, "sk-ends-as-it-begins-s", "aaaaaaaaaaaaab"])
def test_no_part_of_a_streamed_secret_is_shown(value):
    secrets, text = knowing(value), f"<{value}>"
    shown = {secrets.mask(text[:end], partial=True) for end in range(1, len(text) + 1)}
    assert shown <= {"<", f"<{MASK}", f"<{MASK}>"}


def test_short_values_and_ordinary_text_are_left_alone():
    assert knowing("dummy", SECRET).mask("a dummy.", partial=True) == "a dummy."
