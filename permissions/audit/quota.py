"""Bounds the entries that anyone can cause, admitted or not."""

from collections import Counter
from typing import Literal

from turngate.principals import Principal

DAY = 24 * 3600
MAX_PER_ACCOUNT = 100  # of one kind in a day
MAX_PER_KIND = 1000  # counted apart, so that a flood of refusals cannot hide a revocation


class Quota:
    def __init__(self) -> None:
        self._day = 0.0
        self._taken: Counter[tuple[str, ...]] = Counter()

    def take(self, kind: str, principal: Principal, now: float) -> Literal["more", "last", "none"]:
        if now // DAY != self._day:
            self._day, self._taken = now // DAY, Counter()
        limits = {(kind,): MAX_PER_KIND, (kind, principal.account): MAX_PER_ACCOUNT}
        room = min(limit - self._taken[key] for key, limit in limits.items())
        if not room:
            return "none"
        self._taken.update(limits.keys())
        return "more" if room > 1 else "last"
