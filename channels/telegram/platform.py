"""The chat port for Telegram."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from channels.telegram import render, updates
from channels.telegram.api import Api, BadToken
from channels.telegram.updates import Json
from turngate.blocks import SetupError, setting
from turngate.chat import Action, Address, Budget, ChatError, Inbox, Outgoing
from turngate.stores import StoreError
from turngate.tasks import Tasks

POLL_SECONDS = 25
POLL_MARGIN = 10  # a poll that is this late is taken for dead
UPDATE_KINDS = ["message", "callback_query"]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    token: str = setting(env="TELEGRAM_BOT_TOKEN", secret=True)
    api_url: str = "https://api.telegram.org"


class Telegram:
    weigh = staticmethod(render.weigh)

    def __init__(self, settings: Settings) -> None:
        self._api = Api(settings.token, settings.api_url.rstrip("/"))
        self._tasks = Tasks()

    async def listen(self, inbox: Inbox) -> None:
        try:
            me, _ = await asyncio.gather(self._api.call("getMe"), self._api.call("deleteWebhook"))
            inbox.connected(f"@{me['username']}")
            # Update ids can start again, so no offset is stored: the inbox drops any repeats.
            offset = None
            while True:
                batch = await self._api.call(
                    "getUpdates",
                    patience=POLL_SECONDS + POLL_MARGIN,
                    offset=offset,
                    timeout=POLL_SECONDS,
                    allowed_updates=UPDATE_KINDS,
                )
                await asyncio.gather(*(self._handle(update, me, inbox) for update in batch))
                offset = batch[-1]["update_id"] + 1 if batch else None  # confirms what is stored
        except BadToken as error:
            raise SetupError(f"{error}. Copy it again from @BotFather.") from None

    async def _handle(self, update: Json, me: Json, inbox: Inbox) -> None:
        try:
            if query := update.get("callback_query"):
                told = await inbox.press(query.get("data", ""), updates.person(query["from"]))
                self._tasks.spawn(self._answer(query["id"], told))
            elif "message" in update and (message := updates.inbound(update["message"], me)):
                await inbox.receive(message)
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

    def budgets(self, action: Action, address: Address) -> Sequence[Budget]:
        """About 1 message a second in a chat, 20 a minute in a group, and 30 a second in all."""
        chat = address.id.partition("/")[0]
        if action == "delete":
            return (Budget(f"delete/{chat}", 5, 5),)
        group = () if address.direct else (Budget(f"group/{chat}", 14 / 60, 6),)
        return Budget(chat, 0.9, 3), *group, Budget("bot", 20, 10)

    async def post(self, address: Address, message: Outgoing, tag: str) -> str:
        chat, _, topic = address.id.partition("/")
        sent = await self._api.call(
            "sendMessage",
            chat_id=int(chat),
            message_thread_id=int(topic) if topic else None,
            **render.render(message),
        )
        return str(sent["message_id"])

    async def edit(self, address: Address, post_id: str, message: Outgoing) -> None:
        try:
            await self._api.call(
                "editMessageText", **_post(address, post_id), **render.render(message)
            )
        except ChatError as error:
            if "not modified" not in str(error):
                raise

    async def delete(self, address: Address, post_id: str) -> None:
        await self._api.call("deleteMessage", **_post(address, post_id))

    async def close(self) -> None:
        await self._tasks.close()
        await self._api.close()


def _post(address: Address, post_id: str) -> Json:
    return {"chat_id": int(address.id.partition("/")[0]), "message_id": int(post_id)}
