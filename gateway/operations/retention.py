"""Deletes the conversations that have been quiet for `retention_days`.

It runs as the gateway starts, before any channel has a binding or a session in memory.
"""

import logging

from gateway.chat.delivery import UNDELIVERED
from gateway.conversations import HOUR
from gateway.core import Core
from gateway.operations import histories
from gateway.operations.settings import OperationsSettings
from session import index
from turngate.stores import Store, StoreError

DAY = 24 * HOUR

log = logging.getLogger(__name__)


async def enforce(core: Core) -> None:
    """A failure does not stop the start."""
    if not (days := OperationsSettings.of(core.setup.config).retention_days):
        return
    try:
        if expired := await _quiet_since(core.store, core.clock.now() - days * DAY):
            await histories.erase(core, expired)
            log.info("Conversations deleted after %d quiet days: %d", days, len(expired))
    except (StoreError, OSError, ValueError) as error:  # the last is an event that cannot be read
        log.error("Old conversations could not all be deleted: %s", error)


async def _quiet_since(store: Store, cutoff: float) -> list[histories.Surveyed]:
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
