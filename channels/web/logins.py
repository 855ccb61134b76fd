"""Whoever can read the gateway's terminal may log in: a code shown there buys one token."""

import asyncio
import hashlib
import secrets
from collections.abc import Callable

from turngate.clock import Clock
from turngate.stores import Records, Write

LOGINS = "web-login"  # a token's hash, to when it expires
LOGIN_SECONDS = 30 * 24 * 3600
CODE_BYTES = 16
TOKEN_BYTES = 32


class Logins:
    def __init__(self, records: Records, clock: Clock, offer: Callable[[str], None]) -> None:
        self._records, self._clock, self._offer = records, clock, offer
        self._lock = asyncio.Lock()
        self._code_hash = ""

    def invite(self) -> None:
        """Offer a new code in place of the last."""
        code = secrets.token_hex(CODE_BYTES)  # terminals cut a link short at a final "-" or "_"
        self._code_hash = _hash(code)
        self._offer(code)

    async def redeem(self, code: str) -> str | None:
        """A new token, if the code is right. The code is spent only once the token is stored."""
        async with self._lock:
            if not secrets.compare_digest(_hash(code), self._code_hash):
                return None
            token, now = secrets.token_urlsafe(TOKEN_BYTES), self._clock.now()
            known = await self._records.records(LOGINS)
            expired = [Write(LOGINS, key, None) for key, end in known.items() if float(end) <= now]
            login = Write(LOGINS, _hash(token), str(now + LOGIN_SECONDS).encode())
            await self._records.commit([*expired, login])
            self.invite()
            return token

    async def admits(self, token: str) -> bool:
        end = await self._records.record(LOGINS, _hash(token))
        return end is not None and self._clock.now() < float(end)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
