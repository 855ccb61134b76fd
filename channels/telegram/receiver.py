"""Hands updates to the inbox, whichever way they came."""

import logging

from channels.telegram import updates
from channels.telegram.api import Api, Json
from turngate.chat import ChatError, Inbox
from turngate.stores import StoreError
from turngate.tasks import Tasks

UPDATE_KINDS = ["message", "edited_message", "callback_query", "stopped_message_generation"]

log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, api: Api, me: Json, inbox: Inbox, tasks: Tasks) -> None:
        self._api, self._me, self._inbox, self._tasks = api, me, inbox, tasks
        self.disconnected = inbox.disconnected

    def connected(self) -> None:
        self._inbox.connected(f"@{self._me['username']}")

    async def handle(self, update: Json) -> None:
        """Unless it raises StoreError, the update may be confirmed."""
        try:
            if query := update.get("callback_query"):
                told = await self._inbox.press(query.get("data", ""), updates.person(query["from"]))
                self._tasks.spawn(self._answer(query["id"], told))
            elif message := updates.inbound(update, self._me):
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
