"""Deletes the conversations that have been quiet for `retention_days`.

No channel may be running meanwhile, since each has bindings and cursors in memory.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from gateway.chat.delivery import UNDELIVERED
from gateway.conversations import HOUR
from gateway.core import Core
from gateway.operations import histories
from gateway.operations.settings import OperationsSettings
from session import index
from turngate.stores import StoreError

DAY = 24 * HOUR

log = logging.getLogger(__name__)


async def is_due(core: Core) -> bool:
    with _logging_failure():
        return bool(await _expired(core))
    return False


async def enforce(core: Core) -> None:
    with _logging_failure():
        if expired := await _expired(core):
            await histories.erase(core, expired)
            log.info("Quiet conversations deleted: %d", len(expired))


@contextmanager
def _logging_failure() -> Iterator[None]:
    try:
        yield
    except (StoreError, OSError, ValueError) as error:  # the last is an event that cannot be read
        log.error("Old conversations could not all be deleted: %s", error)


async def _expired(core: Core) -> list[histories.Surveyed]:
    if not (days := OperationsSettings.of(core.setup.config).retention_days):
        return []
    store, cutoff = core.store, core.clock.now() - days * DAY
    unfinished, undelivered = {*await index.unfinished(store)}, await store.records(UNDELIVERED)
    candidates = [
        history
        for history in await histories.find(store)
        if unfinished.isdisjoint(history.sessions)
        and not any(key in undelivered for key in history.bindings)
        and all(binding.hour * HOUR < cutoff for binding in history.bindings.values())
    ]
    surveyed = await histories.survey(store, candidates)
    return [(history, contents) for history, contents in surveyed if contents.latest < cutoff]
