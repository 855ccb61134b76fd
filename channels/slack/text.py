"""The words in a Slack message, wherever in it they are."""

import re
from collections.abc import Iterable

from channels.slack.api import Json

TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def as_typed(text: str) -> str:
    """Slack escapes three characters, and wraps whatever looks like an address."""
    unwrapped = TOKEN.sub(lambda token: _unwrap(token[1], token[2]), text)
    return unwrapped.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def shown(message: Json) -> str:
    """All that a reader sees. Apps write in blocks and attachments; their `text` is a summary."""
    blocks = message.get("blocks", []) if "bot_id" in message else []
    body = _lines(map(_element, blocks)) or as_typed(message.get("text") or "")
    files = (f"[file: {file.get('name', 'unnamed')}]" for file in message.get("files", []))
    return _lines([body, *map(attached, message.get("attachments", [])), *files])


def attached(attachment: Json) -> str:
    parts = [attachment.get(name) or "" for name in ("pretext", "title", "text")]
    parts += [f"{f.get('title', '')}: {f.get('value', '')}" for f in attachment.get("fields", [])]
    blocks = map(_element, attachment.get("blocks", []))
    return _lines([*map(as_typed, parts), *blocks]) or as_typed(attachment.get("fallback") or "")


def _unwrap(target: str, label: str | None) -> str:
    if target.startswith("!date^"):
        return label or ""
    if target[0] in "@#!":
        return ("#" if target[0] == "#" else "@") + (label or target[1:]).lstrip("@")
    if not label or label == target or target.endswith((f"//{label}", f":{label}")):
        return label or target
    return f"[{label}]({target})"


def _element(element: Json) -> str:
    """A block, or anything inside one."""
    text, children = element.get("text"), element.get("elements", [])
    match element.get("type"):
        case "mrkdwn" | "plain_text":
            return as_typed(text or "")
        case "text" | "markdown":
            return text or ""
        case "link":
            return _unwrap(element["url"], text)
        case "user":
            return f"@{element['user_id']}"
        case "emoji":
            return f":{element['name']}:"
        case "rich_text_section" | "rich_text_quote" | "rich_text_preformatted":
            return "".join(map(_element, children))
        case "actions":
            return ""
    heading = [text] if isinstance(text, dict) else []
    return _lines(map(_element, [*heading, *element.get("fields", []), *children]))


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(filter(None, parts))
