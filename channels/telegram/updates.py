"""Telegram's updates as inbound messages."""

import re
from typing import Any

from turngate.chat import Address, Inbound
from turngate.principals import Principal

Json = dict[str, Any]

MEDIA = ("photo", "document", "voice", "audio", "video", "video_note", "sticker", "rich_message")
COMMAND_FOR = re.compile(r"(/\w+)@(\w+)")
MARKUP = {"code": "`{}`", "pre": "```{language}\n{}\n```", "text_link": "[{}]({url})"}


def person(user: Json) -> Principal:
    name = " ".join(filter(None, (user.get("first_name"), user.get("last_name"))))
    return Principal("telegram", str(user["id"]), name or str(user["id"]))


def inbound(message: Json, me: Json) -> Inbound | None:
    """None for what is not a person's message to this bot."""
    text = _as_typed(message)
    # An anonymous admin writes as the group, under a placeholder user that all of them share.
    if "sender_chat" in message or message.get("from", {"is_bot": True})["is_bot"]:
        return None
    if not (text or any(kind in message for kind in MEDIA)):
        return None
    if (command := COMMAND_FOR.match(text)) and command[2].lower() != me["username"].lower():
        return None
    if "forward_origin" in message:  # someone else's words: never a command
        text = f"(forwarded)\n{text}"
    handle = rf"(?i)@{me['username']}\b"
    named = re.search(handle, text) is not None
    text = re.sub(rf"(?i)^(/\w+)?@{me['username']}\b[,:]?", r"\1", text)
    # In a topic, a message that replies to nothing replies to the one that opened the topic.
    original = message.get("reply_to_message", {})
    replied = (
        original.get("from", {}).get("id") == me["id"] and "forum_topic_created" not in original
    )
    topic = message["message_thread_id"] if message.get("is_topic_message") else None
    chat = message["chat"]
    return Inbound(
        Address(f"{chat['id']}/{topic}" if topic else str(chat["id"]), chat["type"] == "private"),
        f"{me['id']}:{message['message_id']}",  # each bot numbers a direct chat's messages anew
        person(message["from"]),
        text,
        message["date"],
        mentioned=named or replied,
        dedicated=topic is not None,
    )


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
