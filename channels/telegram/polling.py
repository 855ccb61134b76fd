"""The long poll. An update is confirmed only once the inbox has stored it."""

import asyncio
import logging
from typing import NoReturn

from channels.telegram.api import Api, Json, WebhookActive
from channels.telegram.receiver import UPDATE_KINDS, Receiver

POLL_SECONDS = 25
POLL_MARGIN = 10  # a poll that is this late is taken for dead

log = logging.getLogger(__name__)


async def run(api: Api, receiver: Receiver) -> NoReturn:
    receiver.connected()
    offset = None  # update ids can start again, so none is stored: the inbox drops repeats
    while True:
        try:
            batch = await _poll(api, offset)
        except WebhookActive:
            log.warning("telegram: removing the bot's webhook, which would take its messages")
            await api.call("deleteWebhook")
            batch = await _poll(api, offset)
        await asyncio.gather(*map(receiver.handle, batch))
        offset = batch[-1]["update_id"] + 1 if batch else None


async def _poll(api: Api, offset: int | None) -> list[Json]:
    batch: list[Json] = await api.call(
        "getUpdates",
        patience=POLL_SECONDS + POLL_MARGIN,
        offset=offset,
        timeout=POLL_SECONDS,
        allowed_updates=UPDATE_KINDS,
    )
    return batch
