"""What Telegram accepts as a message, and what people then see. Limits are the Bot API's."""

import itertools
import re
from collections.abc import Callable

from turngate.testing.chat import Content, Json, Refusal, json_reply, utf16_length

MAX_TEXT = 4096  # code points, although entities are measured in UTF-16 units
MAX_ENTITIES = 100
MAX_CALLBACK_BYTES = 64
MAX_BUTTONS_PER_ROW = 8

CODE = {"code", "pre"}
QUOTES = {"blockquote", "expandable_blockquote"}
STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
LINKS = {"text_link", "text_mention", "mention", "url", "email", "phone_number", "bot_command"}
OTHERS = {"hashtag", "cashtag", "custom_emoji", "date_time"}

USERNAME = re.compile(r"(?<!\w)@([A-Za-z0-9_]{3,32})(?!\w)")
USER_LINK = re.compile(r"tg://user\?id=(\d+)")
VALID_LINK = re.compile(r"tg://|(https?://)?[^\s/.]+\.[^\s/]")


def refuse(status: int, description: str, *, violation: bool = True) -> Refusal:
    body = {"ok": False, "error_code": status, "description": description}
    return Refusal(description, json_reply(body, status), violation=violation)


def bad_request(reason: str, *, violation: bool = True) -> Refusal:
    return refuse(400, f"Bad Request: {reason}", violation=violation)


def read_content(arguments: Json, user_id: Callable[[str], str]) -> Content:
    """Check the arguments of sendMessage or editMessageText. `user_id` resolves a username."""
    text, entities = arguments.get("text", ""), arguments.get("entities") or []
    if arguments.get("parse_mode"):
        raise bad_request("parse_mode is not simulated; send entities")
    if not text.strip():
        raise bad_request("message text is empty")
    if len(text) > MAX_TEXT:
        raise bad_request("message is too long")
    if len(entities) > MAX_ENTITIES:
        raise bad_request("ENTITIES_TOO_LONG")
    _check_nesting(entities)

    content = Content(text.strip(), buttons=_buttons(arguments.get("reply_markup") or {}))
    content.previews_links = not (arguments.get("link_preview_options") or {}).get("is_disabled")
    for entity in entities:
        covered = _covered_text(text, entity)
        match entity["type"]:
            case "pre":
                content.code.append((entity.get("language", ""), covered))
            case "text_mention":
                content.pings.add(str(entity["user"]["id"]))
            case "text_link":
                if not VALID_LINK.match(url := entity["url"]):
                    raise bad_request(f"entity URL {url!r} is invalid: Wrong HTTP URL")
                content.pings.update(USER_LINK.findall(url))
            case kind if kind not in CODE | QUOTES | STYLES | LINKS | OTHERS:
                raise bad_request(f"can't parse MessageEntity: Unsupported type {kind!r}")
    literal = [_span(entity) for entity in entities if entity["type"] in CODE]
    for name in USERNAME.finditer(text):
        if not any(utf16_length(text[: name.start()]) in span for span in literal):
            content.pings.add(user_id(name[1].lower()))
    return content


def _span(entity: Json) -> range:
    return range(entity["offset"], entity["offset"] + entity["length"])


def _covered_text(text: str, entity: Json) -> str:
    span = _span(entity)
    if not 0 <= span.start < span.stop <= utf16_length(text):
        raise bad_request(f"can't parse entities: {entity} is empty or outside the text")
    try:
        return text.encode("utf-16-le")[2 * span.start : 2 * span.stop].decode("utf-16-le")
    except UnicodeDecodeError:
        raise bad_request(f"can't parse entities: {entity} splits a UTF-16 symbol") from None


def _check_nesting(entities: list[Json]) -> None:
    """Entities that share a character must nest, and only a quote may hold code."""
    ordered = sorted(entities, key=lambda e: (e["offset"], -e["length"], e["type"] not in QUOTES))
    for outer, inner in itertools.combinations(ordered, 2):
        if inner["offset"] >= _span(outer).stop:
            continue
        kinds = {outer["type"], inner["type"]}
        if outer["type"] in QUOTES:
            may_nest = inner["type"] not in QUOTES
        else:
            may_nest = bool(kinds & STYLES) and not kinds & CODE
        if not may_nest or _span(inner).stop > _span(outer).stop:
            raise bad_request(f"can't parse entities: {outer} overlaps {inner}")


def _buttons(markup: Json) -> dict[str, str]:
    buttons, rows = {}, markup.get("inline_keyboard", [])
    if any(len(row) > MAX_BUTTONS_PER_ROW for row in rows):
        raise bad_request("REPLY_MARKUP_TOO_LONG")
    for button in itertools.chain.from_iterable(rows):
        payload = button.get("callback_data", "")
        if not button["text"] or not (payload or button.get("url")):
            raise bad_request("can't parse inline keyboard button: it needs text and an action")
        if len(payload.encode()) > MAX_CALLBACK_BYTES:
            raise bad_request("BUTTON_DATA_INVALID")
        buttons[button["text"]] = payload or button["url"]
    return buttons
