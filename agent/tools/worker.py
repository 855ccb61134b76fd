"""File work happens in a thread, which gives up when it is late or no longer wanted."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from turngate.tools import ToolContext, ToolError

MAX_SECONDS = 20

A = TypeVar("A")
R = TypeVar("R")


class OutOfTime(ToolError):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    def expire(self) -> None:
        self._at = -1.0

    def check(self) -> None:
        if time.monotonic() >= self._at:
            raise OutOfTime(f"Stopped at the time limit of {MAX_SECONDS} s.")


def in_thread(
    work: Callable[[A, ToolContext, Deadline], R],
) -> Callable[[A, ToolContext], Awaitable[R]]:
    async def perform(call: A, context: ToolContext) -> R:
        deadline = Deadline(MAX_SECONDS)
        try:
            return await asyncio.to_thread(work, call, context, deadline)
        except OSError as error:
            raise ToolError(f"{error.strerror}.") from error
        finally:
            deadline.expire()  # a thread cannot be cancelled, only asked to stop

    return perform
