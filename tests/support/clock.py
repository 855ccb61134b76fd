import asyncio
import contextlib

from turngate.clock import Clock


class SkippingClock(Clock):
    """Real time, which a test can also move forward."""

    def __init__(self):
        self._skipped = 0
        self._moved = asyncio.Event()

    def now(self):
        return super().now() + self._skipped

    def skip(self, seconds):
        self._skipped += seconds
        self._moved.set()
        self._moved = asyncio.Event()

    async def sleep(self, seconds):
        until = self.now() + seconds
        while (left := until - self.now()) > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._moved.wait()


class HastyClock(SkippingClock):
    """Waits of up to a few minutes pass at once. Longer ones need a `skip`."""

    def __init__(self):
        super().__init__()
        self.waits = []

    async def sleep(self, seconds):
        if seconds > 600:
            return await super().sleep(seconds)
        self.waits.append(seconds)
        self.skip(seconds)
        return await asyncio.sleep(0)
