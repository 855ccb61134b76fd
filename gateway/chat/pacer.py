"""Keeps calls inside a platform's rate limits, and the important ones first."""

from collections.abc import Sequence

from turngate.chat import Budget
from turngate.clock import Clock

SPARE = 0.5  # of each burst; the rest is kept for answers and cards
PRUNE_AT = 10_000  # scopes


class Pacer:
    """Each scope has a time at which its debt is paid off. A call adds its share to that debt."""

    def __init__(self, clock: Clock, enabled: bool) -> None:
        self._clock, self._enabled = clock, enabled
        self.paid_at: dict[str, float] = {}
        self._held_until: dict[str, float] = {}

    async def take(self, budgets: Sequence[Budget], *, background: bool = False) -> None:
        """Wait until a call is allowed. One in the background waits for spare budget."""
        while (wait := self._wait(budgets, SPARE if background else 1)) > 0:
            await self._clock.sleep(wait)
        self._spend(budgets)

    def take_spare(self, budgets: Sequence[Budget]) -> bool:
        """For a call that can be dropped."""
        return self.take_now(budgets, SPARE)

    def take_now(self, budgets: Sequence[Budget], share: float = 1) -> bool:
        if self._wait(budgets, share) > 0:
            return False
        self._spend(budgets)
        return True

    def hold(self, budgets: Sequence[Budget], seconds: float) -> None:
        """The platform has asked for a pause. That holds even with pacing off."""
        for budget in budgets[:1]:
            self._held_until[budget.scope] = self._clock.now() + seconds

    def _wait(self, budgets: Sequence[Budget], share: float) -> float:
        allowed = [self._held_until.get(budget.scope, 0) for budget in budgets]
        for budget in budgets:
            credit = max(budget.burst * share - 1, 0) / budget.per_second
            allowed.append(self.paid_at.get(budget.scope, 0) - credit)
        return max(allowed, default=0) - self._clock.now()

    def _spend(self, budgets: Sequence[Budget]) -> None:
        if not self._enabled:
            return
        now = self._clock.now()
        if len(self.paid_at) > PRUNE_AT:
            self.paid_at = {scope: at for scope, at in self.paid_at.items() if at > now}
            self._held_until = {scope: at for scope, at in self._held_until.items() if at > now}
        for budget in budgets:
            owed = max(now, self.paid_at.get(budget.scope, 0))
            self.paid_at[budget.scope] = owed + 1 / budget.per_second
