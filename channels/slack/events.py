"""Slack's messages, live or from history, as inbound messages."""

import re
from typing import Any

from turngate.chat import Address, Inbound
from turngate.principals import Principal

Json = dict[str, Any]

FROM_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")  # subtypes
TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def inbound(message: Json, channel: str, me: str) -> Inbound | None:
    """None for what no person wrote. A mention comes as two events, which get the same id."""
    user = message.get("user")
    if not user or user == me or "bot_id" in message or message.get("subtype") not in FROM_PEOPLE:
        return None
    ts, text = message["ts"], message.get("text", "")
    direct = channel.startswith("D")
    root = message.get("thread_ts", ts)
    mention = rf"<@{me}(\|[^>]*)?>"
    profile = message.get("user_profile", {})
    return Inbound(
        Address(channel if direct and root == ts else f"{channel}/{root}", direct),
        ts,
        Principal("slack", user, profile.get("display_name") or profile.get("real_name") or user),
        _as_typed(re.sub(rf"^\s*{mention}[,:]?|{mention}\s*$", "", text)),
        float(ts),
        mentioned=re.search(mention, text) is not None,
        dedicated=root == ts,
    )


def _as_typed(text: str) -> str:
    """Slack escapes three characters, and wraps whatever looks like an address."""

    def unwrap(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target[:1] in "@#!":
            return ("#" if target[:1] == "#" else "@") + (label or target[1:]).lstrip("@")
        if not label or target.endswith((f"//{label}", f":{label}")):
            return label or target
        return label if label == target else f"[{label}]({target})"

    return TOKEN.sub(unwrap, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
