"""What Slack accepts as a message, and what people then see.

Limits are from the method and Block Kit references. They do not say what a character is, so this
counts UTF-16 units, the strictest reading.
"""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt

from turngate.testing.chat import Content, Json, Refusal, json_reply, resolve_markdown, utf16_length

MAX_POSTED_TEXT = 40_000
MAX_UPDATED_TEXT = 4_000
MAX_MARKDOWN = 12_000  # summed over a message's blocks
MAX_BLOCKS = 50
MAX_TEXT_OBJECT = 3_000
MAX_FIELDS = 10  # in a section; a context block holds as many elements
MAX_ACTIONS = 25
MAX_LABEL = 75
MAX_VALUE = 2_000
MAX_ID = 255
MAX_INDENT = 8
MAX_URL = 3_000

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
PING = re.compile(r"<(?:@(\w+)|!(?:channel|here|everyone|subteam\^\w+))(?:\|[^>]*)?>")
LINK = re.compile(r"<(\w+:[^|>\s]+)(?:\|([^>]*))?>")
BARE_ADDRESS = re.compile(r"\w+://\S+|[\w-]+(?:\.[a-z]{2,})+")
STYLED = re.compile(r"`([^`\n]+)`|(?<!\w)([*_~])(\S(?:.*?\S)??)\2(?!\w)")


def refuse(error: str, detail: str = "", *, violation: bool = True) -> Refusal:
    body: Json = {"ok": False, "error": error}
    if detail:
        body["response_metadata"] = {"messages": [f"[ERROR] {detail}"]}
    return Refusal(f"{error} {detail}".strip(), json_reply(body), violation=violation)


def encode(typed: str) -> str:
    """What Slack makes of the text that a person types."""
    escaped = typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"https?://(?:(?!&[lg]t;)\S)*[\w/=#-](?<!&[lg]t)", r"<\g<0>>", escaped)


def addresses(markdown: str) -> list[str]:
    """What Slack might fetch for this text: its links, images and bare addresses."""
    tokens = [child for token in MARKDOWN.parse(markdown) for child in token.children or []]
    linked = [token.attrs.get("href") or token.attrs.get("src") for token in tokens]
    bare = BARE_ADDRESS.findall(resolve_markdown(MARKDOWN, markdown, []))
    return [str(address) for address in (*linked, *bare) if address]


def read_content(arguments: Json, max_text: int, user_name: Callable[[str], str | None]) -> Content:
    """Check a message's text, blocks and metadata. `user_name` resolves a user id."""
    text, blocks = arguments.get("text") or "", arguments.get("blocks") or []
    if not text.strip() and not blocks:
        raise refuse("no_text")
    if utf16_length(text) > max_text:
        raise refuse("msg_too_long")
    if sum(utf16_length(b["text"]) for b in blocks if b["type"] == "markdown") > MAX_MARKDOWN:
        raise refuse("msg_blocks_too_long")
    _require(len(blocks) <= MAX_BLOCKS, f"no more than {MAX_BLOCKS} blocks allowed")
    _check_ids(blocks, "block_id")
    if metadata := arguments.get("metadata"):
        named = re.fullmatch(r"[a-z_]+", metadata.get("event_type", ""))
        if not named or not isinstance(metadata.get("event_payload"), dict):
            raise refuse("invalid_metadata_format")

    reader = _Reader(user_name)
    if blocks:
        reader.mentions(text)  # now only the notification's text, but it still pings
        reader.content.text = "\n\n".join(filter(None, map(reader.block, blocks)))
    else:
        reader.content.text = reader.mrkdwn(text)
    return reader.content


class _Reader:
    """Each method returns a part's visible text and gathers the rest into `content`."""

    def __init__(self, user_name: Callable[[str], str | None]) -> None:
        self.content = Content()
        self._user_name = user_name

    def block(self, block: Json) -> str:
        match block["type"]:
            case "markdown":
                _require(block["text"].strip(), "a markdown block must not be empty")
                shown = resolve_markdown(MARKDOWN, self.mentions(block["text"]), self.content.code)
                return shown.replace("\N{ZERO WIDTH SPACE}", "")
            case "rich_text":
                return "\n".join(map(self.rich_text, _elements(block)))
            case "section":
                texts = ([block["text"]] if "text" in block else []) + block.get("fields", [])
                _require(texts, "a section needs text or fields")
                _require(len(block.get("fields", [])) <= MAX_FIELDS, "too many fields")
                return "\n".join(map(self.text_object, texts))
            case "context":
                return " ".join(map(self.text_object, _elements(block, MAX_FIELDS)))
            case "actions":
                _check_ids(block["elements"], "action_id")
                self.content.buttons.update(map(_button, _elements(block, MAX_ACTIONS)))
                return ""
            case "divider":
                return ""
        raise refuse("invalid_blocks", f"unsupported block type {block['type']!r}")

    def text_object(self, text: Json) -> str:
        _require(text["type"] in ("mrkdwn", "plain_text"), f"{text['type']!r} is not a text type")
        _check_length(text["text"], MAX_TEXT_OBJECT, "text")
        return self.mrkdwn(text["text"]) if text["type"] == "mrkdwn" else _unescape(text["text"])

    def mrkdwn(self, source: str) -> str:
        linked = LINK.sub(lambda link: link[2] or link[1], self.mentions(source))
        parts = re.split(r"```\n?(.+?)\n?```", linked, flags=re.DOTALL)  # prose, code, prose...
        parts[::2] = map(_unstyle, parts[::2])
        self.content.code += [("", _unescape(code)) for code in parts[1::2]]
        return _unescape("".join(parts))

    def rich_text(self, element: Json) -> str:
        match element["type"]:
            case "rich_text_section" | "rich_text_quote":
                return "".join(map(self.rich_text, _elements(element)))
            case "rich_text_list":
                _require(element.get("indent", 0) <= MAX_INDENT, "a list is indented too far")
                items = enumerate(
                    map(self.rich_text, _elements(element)), element.get("offset", 0) + 1
                )
                ordered = element["style"] == "ordered"
                return "\n".join(f"{n}. {item}" if ordered else f"• {item}" for n, item in items)
            case "rich_text_preformatted":
                code = "".join(map(self.rich_text, _elements(element)))
                self.content.code.append((element.get("language", ""), code))
                return code
            case "text":
                _require(element["text"], "a text element must not be empty")
                return str(element["text"])
            case "link":
                _check_length(element["url"], MAX_URL, "a link's url")
                return str(element.get("text") or element["url"])
            case "emoji":
                return f":{element['name']}:"
            case "user":
                return self.mentions(f"<@{element['user_id']}>")
            case "broadcast":
                return self.mentions(f"<!{element['range']}>")
        raise refuse("invalid_blocks", f"unsupported rich text type {element['type']!r}")

    def mentions(self, source: str) -> str:
        """Slack does not promise that code is exempt, so here it is not."""

        def notify(ping: re.Match[str]) -> str:
            self.content.pings.add(ping[1] or "everyone")
            return "@" + (self._user_name(ping[1]) or ping[0][2:-1])

        return PING.sub(notify, source)


def _button(button: Json) -> tuple[str, str]:
    _require(button["type"] == "button", f"unsupported element type {button['type']!r}")
    _require(button["text"]["type"] == "plain_text", "a button's label must be plain_text")
    _require(button.get("style", "primary") in ("primary", "danger"), "invalid button style")
    _check_length(button["text"]["text"], MAX_LABEL, "a button's label")
    if "value" in button:
        _check_length(button["value"], MAX_VALUE, "a button's value")
    return button["text"]["text"], button.get("value") or button.get("action_id", "")


def _elements(parent: Json, most: int | None = None) -> list[Json]:
    elements: list[Json] = parent["elements"]
    _require(elements, f"{parent['type']} must have at least 1 element")
    _require(most is None or len(elements) <= most, f"{parent['type']} allows {most} elements")
    return elements


def _check_ids(siblings: list[Json], name: str) -> None:
    ids = [sibling[name] for sibling in siblings if name in sibling]
    _require(len(set(ids)) == len(ids), f"each {name} must be unique")
    for value in ids:
        _check_length(value, MAX_ID, name)


def _check_length(text: str, most: int, name: str) -> None:
    _require(0 < utf16_length(text) <= most, f"{name} must be 1 to {most} characters")


def _require(condition: object, detail: str) -> None:
    if not condition:
        raise refuse("invalid_blocks", detail)


def _unstyle(prose: str) -> str:
    return STYLED.sub(lambda styled: styled[1] or _unstyle(styled[3]), prose)


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
