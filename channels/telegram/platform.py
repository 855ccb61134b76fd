"""The chat port for Telegram. An address is "chat" or "chat/topic"."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from channels.telegram import media, polling, render
from channels.telegram.api import Api, BadToken, Json, Migrated, TopicGone
from channels.telegram.receiver import Receiver
from channels.telegram.webhook import Webhook
from turngate.blocks import SetupError, setting
from turngate.chat import (
    Action,
    Address,
    Attachment,
    Budget,
    ChatError,
    CommandSpec,
    Inbox,
    Outgoing,
    Preview,
    Upload,
)
from turngate.tasks import Tasks
from turngate.transfers import TRANSFER_SECONDS
from turngate.webhooks import wants_webhook

TYPING_SECONDS = 5  # from the reference for sendChatAction
MAX_SUMMARY = 256  # and for BotCommand
DRAFTS_REFUSED = "textdraft_peer_invalid"

# Calls a second, and a burst. With the burst counted, messages and edits keep to the limits in the
# bot FAQ: 1 a second in a chat (taken over 3 seconds), 20 a minute in a group, 30 a second in all.
CHAT_RATE, GROUP_RATE, BOT_RATE = (0.66, 2), (14 / 60, 6), (20, 10)
DRAFT_RATE, OTHER_RATE = (1, 2), (5, 10)  # no limit is published

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    token: str = setting(env="TELEGRAM_BOT_TOKEN", secret=True)
    api_url: str = "https://api.telegram.org"
    transport: str = "polling"

    def __post_init__(self) -> None:
        wants_webhook(self.transport, "polling")


class Telegram:
    weigh = staticmethod(render.weigh)

    def __init__(self, settings: Settings) -> None:
        self._api = Api(settings.token, settings.api_url.rstrip("/"))
        self._tasks = Tasks()
        self._supergroups: dict[int, int] = {}  # by the id that each had as a group
        self._has_drafts = True

        self.uses_webhook = wants_webhook(settings.transport, "polling")
        self._webhook = webhook = Webhook(self._api, settings.token)
        self.take, self.publish, self.withdraw = webhook.take, webhook.publish, webhook.withdraw

    async def listen(self, inbox: Inbox) -> None:
        try:
            receiver = Receiver(self._api, await self._api.call("getMe"), inbox, self._tasks)
            if self.uses_webhook:
                await self._webhook.listening.lend(receiver)
            else:
                await polling.run(self._api, receiver)
        except BadToken as error:
            raise SetupError(f"{error}. Copy it again from @BotFather.") from None

    def budgets(self, action: Action, address: Address) -> Sequence[Budget]:
        chat, _ = _place(address)
        match action:
            case "post" | "edit" | "upload":
                group = () if address.direct else (Budget(f"group/{chat}", *GROUP_RATE),)
                return Budget(f"chat/{chat}", *CHAT_RATE), *group, Budget("bot", *BOT_RATE)
            case "stream" | "restream":
                return Budget(f"draft/{chat}", *DRAFT_RATE), Budget("bot", *BOT_RATE)
        return Budget(f"{action}/{chat}", *OTHER_RATE), Budget("other", *BOT_RATE)

    async def post(self, address: Address, message: Outgoing, tag: str) -> str:
        arguments = render.render(message) | {"disable_notification": message.silent or None}
        return _post_id(address, await self._send("sendMessage", address, **arguments))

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

    async def download(self, attachment: Attachment) -> bytes:
        return await self._api.download(attachment.reference)

    async def upload(self, address: Address, file: Upload, tag: str) -> str:
        arguments = media.document(file)
        sent = await self._send("sendDocument", address, patience=TRANSFER_SECONDS, **arguments)
        return _post_id(address, sent)

    async def show_working(self, address: Address, message_id: str) -> float:
        await self._send("sendChatAction", address, action="typing")
        return TYPING_SECONDS

    async def clear_working(self, address: Address, message_id: str) -> None:
        """Typing ends by itself."""

    def can_stream(self, address: Address) -> bool:
        return address.direct and self._has_drafts

    async def stream(self, address: Address, post_id: str, preview: Preview) -> str:
        _, topic = _place(address)
        draft = {"draft_id": topic or 1, "can_stop": True, **render.words(preview.message)}
        try:
            await self._send("sendMessageDraft", address, **draft)
        except ChatError as error:
            if not (isinstance(error, BadToken) or DRAFTS_REFUSED in str(error).lower()):
                raise
            self._has_drafts = False
            log.info("telegram: this server takes no drafts, so previews will be edits")
            raise ChatError("this server takes no drafts", "rejected") from None
        return ""

    async def register(self, commands: Sequence[CommandSpec]) -> None:
        menu = [{"command": one.name, "description": one.summary[:MAX_SUMMARY]} for one in commands]
        await self._api.call("setMyCommands", commands=menu)

    async def direct(self, user_id: str) -> Address:
        return Address(user_id, direct=True)

    def invitation(self, account: str, code: str) -> str:
        return f"https://t.me/{account.removeprefix('@')}?start={code}"

    async def close(self) -> None:
        await self._tasks.close()
        await self._api.close()

    async def _send(self, method: str, address: Address, **arguments: Any) -> Any:
        """Call a method that puts something in a conversation, wherever that has gone."""
        chat, topic = _place(address)
        call = partial(self._api.call, method, **arguments)
        try:
            return await call(chat_id=self._supergroups.get(chat, chat), message_thread_id=topic)
        except Migrated as moved:
            log.warning("telegram: the group %s is now %s. Update any settings.", chat, moved.chat)
            self._supergroups[chat] = moved.chat
            return await call(chat_id=moved.chat)
        except TopicGone:
            if not address.direct:  # in a group, other people would see it
                raise
            return await call(chat_id=chat)


def _place(address: Address) -> tuple[int, int | None]:
    chat, _, topic = address.id.partition("/")
    return int(chat), int(topic) if topic else None


def _post_id(address: Address, sent: Json) -> str:
    """It names its chat if that is not the one addressed, since each numbers its own messages."""
    chat, message = sent["chat"]["id"], sent["message_id"]
    return str(message) if chat == _place(address)[0] else f"{chat}/{message}"


def _post(address: Address, post_id: str) -> Json:
    chat, _, message = post_id.rpartition("/")
    return {"chat_id": int(chat or _place(address)[0]), "message_id": int(message)}
