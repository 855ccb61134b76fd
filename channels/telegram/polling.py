"""The long poll. An update is confirmed only once the inbox has stored it."""

import asyncio
import logging
from typing import NoReturn

from channels.telegram import updates
from channels.telegram.api import Api, Json, WebhookActive
from turngate.chat import ChatError, Inbox
from turngate.stores import StoreError
from turngate.tasks import Tasks

POLL_SECONDS = 25
POLL_MARGIN = 10  # a poll that is this late is taken for dead
UPDATE_KINDS = ["message", "edited_message", "callback_query", "stopped_message_generation"]

log = logging.getLogger(__name__)


class Poller:
    def __init__(self, api: Api, inbox: Inbox, tasks: Tasks) -> None:
        self._api, self._inbox, self._tasks = api, inbox, tasks

    async def run(self) -> NoReturn:
        me = await self._api.call("getMe")
        self._inbox.connected(f"@{me['username']}")
        offset = None  # update ids can start again, so none is stored: the inbox drops repeats
        while True:
            try:
                batch = await self._poll(offset)
            except WebhookActive:
                log.warning("telegram: removing the bot's webhook, which would take its messages")
                await self._api.call("deleteWebhook")
                batch = await self._poll(offset)
            await asyncio.gather(*(self._handle(update, me) for update in batch))
            offset = batch[-1]["update_id"] + 1 if batch else None

    async def _poll(self, offset: int | None) -> list[Json]:
        batch: list[Json] = await self._api.call(
            "getUpdates",
            patience=POLL_SECONDS + POLL_MARGIN,
            offset=offset,
            timeout=POLL_SECONDS,
            allowed_updates=UPDATE_KINDS,
        )
        return batch

    async def _handle(self, update: Json, me: Json) -> None:
        try:
            if query := update.get("callback_query"):
                told = await self._inbox.press(query.get("data", ""), updates.person(query["from"]))
                self._tasks.spawn(self._answer(query["id"], told))
            elif message := updates.inbound(update, me):
                await self._inbox.receive(message)
        except StoreError:
            raise
        except Exception:  # it would fail each time, and hold up every update behind it
            log.exception("telegram: update %s could not be handled", update["update_id"])

    async def _answer(self, query_id: str, text: str) -> None:
        try:
            await self._api.call(
                "answerCallbackQuery", callback_query_id=query_id, text=text or None
            )
        except ChatError as error:  # a late press still counts
            log.info("telegram: a press could not be answered: %s", error)
