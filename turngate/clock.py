"""Time, passed in so that tests need not wait for it."""

import asyncio
import time


class Clock:
    def now(self) -> float:
        """Seconds since the Unix epoch."""
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def backoff(failures: int, longest: float = 30) -> float:
    """Seconds to wait after so many failures in a row: a quarter, then doubling."""
    return min(longest, 0.25 * 2.0 ** min(failures - 1, 20))
