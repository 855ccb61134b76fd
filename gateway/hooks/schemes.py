"""The ways in which a sender proves that it knows a hook's secret."""

import base64
import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass

STRIPE_WINDOW = 300  # seconds, as in Stripe's own libraries


@dataclass(frozen=True, slots=True)
class Scheme:
    is_authentic: Callable[[str, bytes, str, float], bool]  # given header, body, secret and time
    signature_header: str
    id_header: str = ""  # with none, the id is the body's `id`
    signs_body: bool = True  # so whoever has seen a request can repeat it, but not change it


def _hmac(given: str, body: bytes, secret: str, _: float) -> bool:
    digest, given = hmac.digest(secret.encode(), body, "sha256"), given.removeprefix("sha256=")
    return _same(given.lower(), digest.hex()) | _same(given, base64.b64encode(digest).decode())


def _stripe(given: str, body: bytes, secret: str, now: float) -> bool:
    """There are several signatures while a secret is being replaced."""
    parts = [part.strip().partition("=") for part in given.split(",")]
    stamp = next((value for name, _, value in parts if name == "t"), "")
    if not re.fullmatch(r"[0-9]{1,12}", stamp) or abs(now - int(stamp)) > STRIPE_WINDOW:
        return False
    expected = hmac.digest(secret.encode(), f"{stamp}.".encode() + body, "sha256").hex()
    return any(_same(value, expected) for name, _, value in parts if name == "v1")


def _bearer(given: str, _body: bytes, secret: str, _now: float) -> bool:
    return _same(re.sub(r"(?i)^bearer +", "", given), secret)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


SCHEMES = {
    "github": Scheme(_hmac, "X-Hub-Signature-256", "X-GitHub-Delivery"),
    "stripe": Scheme(_stripe, "Stripe-Signature"),
    "hmac": Scheme(_hmac, "X-Signature-256", "X-Delivery-Id"),
    "bearer": Scheme(_bearer, "Authorization", "X-Delivery-Id", signs_body=False),
}
