"""Telegram's updates as inbound messages."""

import re
import time
from typing import Literal

from channels.telegram import media
from channels.telegram.api import Json
from turngate.chat import Address, Inbound, Remark
from turngate.principals import Principal

COMMAND_FOR = re.compile(r"(/\w+)@(\w+)")
MARKUP = {"code": "`{}`", "pre": "```{language}\n{}\n```", "text_link": "[{}]({url})"}


def person(user: Json) -> Principal:
    kind: Literal["person", "service"] = "service" if user.get("is_bot") else "person"
    return Principal("telegram", str(user["id"]), _name(user), kind)


def inbound(update: Json, me: Json) -> Inbound | None:
    """None for what says nothing to this bot."""
    if stopped := update.get("stopped_message_generation"):
        # It has no date and no sender, but a private chat has its person's id and name.
        address = _address(stopped["chat"], stopped.get("message_thread_id"))
        key = f"{me['id']}:stop:{update['update_id']}"
        return Inbound(address, key, person(stopped["chat"]), "/stop", time.time())
    message = update.get("message") or update.get("edited_message")
    return _message(message, me, edited="edited_message" in update) if message else None


def _message(message: Json, me: Json, edited: bool) -> Inbound | None:
    # An anonymous admin writes as the group, under a placeholder user that all of them share.
    if "sender_chat" in message or message.get("from", me)["id"] == me["id"]:
        return None
    text, attachments = _as_typed(message), media.attachments(message)
    if not (text or attachments or "rich_message" in message):
        return None
    # In a topic, a message that replies to nothing replies to the one that opened the topic.
    original = message.get("reply_to_message", {})
    original = {} if "forum_topic_created" in original else original
    if origin := message.get("forward_origin"):  # someone else's words: never a command
        text, quoting = "", _remark(_author(origin), message)
    else:
        quoting = _quoted(message, original)
    if (command := COMMAND_FOR.match(text)) and command[2].lower() != me["username"].lower():
        return None
    handle = rf"@{me['username']}\b"
    named = re.search(handle, text, re.IGNORECASE) is not None
    topic = message["message_thread_id"] if message.get("is_topic_message") else None
    return Inbound(
        _address(message["chat"], topic),
        f"{me['id']}:{message['message_id']}",  # each bot numbers a direct chat's messages anew
        person(message["from"]),
        re.sub(rf"(?i)^(/\w+)?{handle}[,:]?", r"\1", text).strip(),
        message["date"],
        mentioned=named or original.get("from", {}).get("id") == me["id"],
        dedicated=topic is not None,
        attachments=attachments,
        album=message.get("media_group_id", ""),
        quoting=quoting,
        replies_to=str(original.get("message_id", "")),
        edited=edited,
    )


def _address(chat: Json, topic: int | None) -> Address:
    room, direct = str(chat["id"]), chat["type"] == "private"
    return Address(f"{room}/{topic}", direct, room=room) if topic else Address(room, direct)


def _quoted(message: Json, original: Json) -> Remark | None:
    """Of a message in another chat, only the quoted part comes along."""
    if original:
        speaker = _name(original.get("sender_chat") or original["from"])
    elif elsewhere := message.get("external_reply"):
        speaker = _author(elsewhere["origin"])
    else:
        return None
    return _remark(speaker, message.get("quote") or original)


def _remark(speaker: str, message: Json) -> Remark | None:
    files = [f"[{attachment.name}]" for attachment in media.attachments(message)]
    text = " ".join(filter(None, (_as_typed(message), *files)))
    return Remark(speaker, text) if text else None


def _author(origin: Json) -> str:
    known = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat")
    return _name(known) if known else str(origin.get("sender_user_name", "someone"))


def _name(who: Json) -> str:
    """Of a user or a chat."""
    parts = (who.get("title"), who.get("first_name"), who.get("last_name"))
    return " ".join(filter(None, parts)) or str(who["id"])


def _as_typed(message: Json) -> str:
    """The app turns backticks and links into entities. A shell and a model need them back."""
    text: str = message.get("text") or message.get("caption", "")
    entities = message.get("entities") or message.get("caption_entities", ())
    units, pieces, done = text.encode("utf-16-le", "replace"), [], 0
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        if entity["type"] in MARKUP and start >= done:
            inner = units[start:end].decode("utf-16-le", "replace")
            marked = MARKUP[entity["type"]].format(inner, **{"language": "", **entity})
            pieces += [units[done:start].decode("utf-16-le", "replace"), marked]
            done = end
    return "".join(pieces) + units[done:].decode("utf-16-le", "replace")
