"""What Discord accepts as a message, and what people then see.

Limits are from the Message and Component references. They do not say what a character is, so this
counts UTF-16 units, the strictest reading.
"""

import re
from collections.abc import Callable

from turngate.testing.chat import Content, Json, Refusal, json_reply, utf16_length
from turngate.testing.discord.markup import Reader

MAX_CONTENT = 2000
MAX_ROWS = 5
MAX_BUTTONS_PER_ROW = 5
MAX_LABEL = 80
MAX_CUSTOM_ID = 100
MAX_UPLOAD_BYTES = 10 * 2**20
MAX_COMMANDS = 100
MAX_DESCRIPTION = 100
COMMAND_NAME = re.compile(r"[-_a-z0-9]{1,32}")

ACTION_ROW, BUTTON = 1, 2  # component types
SUPPRESS_EMBEDS, EPHEMERAL, SUPPRESS_NOTIFICATIONS = 1 << 2, 1 << 6, 1 << 12  # message flags

USER = re.compile(r"<@!?(\d+)>")
ROLE = re.compile(r"<@&(\d+)>")


def refuse(status: int, code: int, message: str, *, violation: bool = True) -> Refusal:
    response = json_reply({"code": code, "message": message}, status)
    return Refusal(f"{code} {message}", response, violation=violation)


def require(condition: object, field: str, rule: str) -> None:
    if not condition:
        errors = {field: {"_errors": [{"code": "BASE_TYPE_INVALID", "message": rule}]}}
        body = {"code": 50035, "message": "Invalid Form Body", "errors": errors}
        raise Refusal(f"{field}: {rule}", json_reply(body, 400))


def check_length(text: str, most: int, field: str) -> None:
    require(0 < utf16_length(text) <= most, field, f"Must be between 1 and {most} in length.")


def read_content(body: Json, user_name: Callable[[str], str | None]) -> Content:
    """Check a whole message. `user_name` resolves a user id."""
    source = body.get("content") or ""
    content = Content(buttons=_buttons(body.get("components") or []))
    content.files = body.get("files", {})
    if any(len(data) > MAX_UPLOAD_BYTES for data in content.files.values()):
        raise refuse(413, 40005, "Request entity too large")
    if not (source.strip() or content.buttons or content.files):
        raise refuse(400, 50006, "Cannot send an empty message")
    if source:
        check_length(source, MAX_CONTENT, "content")
    content.pings = _pings(source, body.get("allowed_mentions"))
    content.previews_links = not (body.get("flags") or 0) & SUPPRESS_EMBEDS
    content.silent = bool((body.get("flags") or 0) & SUPPRESS_NOTIFICATIONS)
    reader = Reader(user_name)
    content.text, content.code = reader.read(source), reader.code
    return content


def check_commands(commands: list[Json]) -> None:
    require(len(commands) <= MAX_COMMANDS, "commands", f"Must be {MAX_COMMANDS} or fewer.")
    names = {command["name"] for command in commands}
    require(len(names) == len(commands), "name", "Application command names must be unique.")
    for command in commands:
        for named in (command, *command.get("options", ())):
            require(COMMAND_NAME.fullmatch(named["name"]), "name", "Command name is invalid.")
            check_length(named["description"], MAX_DESCRIPTION, "description")


def _pings(source: str, allowed: Json | None) -> set[str]:
    """Everything pings unless `allowed_mentions` narrows it. A role counts as "everyone"."""
    if allowed is None:
        allowed = {"parse": ["users", "roles", "everyone"]}
    parse = allowed.get("parse") or []

    def notified(kind: str, pattern: re.Pattern[str]) -> set[str]:
        written, listed = set(pattern.findall(source)), set(map(str, allowed.get(kind) or []))
        rule = f'parse:["{kind}"] and {kind}: [ids...] are mutually exclusive.'
        require(not (listed and kind in parse), "allowed_mentions", rule)
        return written if kind in parse else written & listed

    broadcast = "everyone" in parse and re.search(r"@(everyone|here)", source)
    return notified("users", USER) | (
        {"everyone"} if notified("roles", ROLE) or broadcast else set()
    )


def _buttons(rows: list[Json]) -> dict[str, str]:
    require(len(rows) <= MAX_ROWS, "components", f"Must be {MAX_ROWS} or fewer in length.")
    buttons, seen = {}, set()
    for row in rows:
        require(row["type"] == ACTION_ROW, "components", "Must be an action row.")
        fits = 0 < len(row["components"]) <= MAX_BUTTONS_PER_ROW
        require(fits, "components", f"A row must hold 1 to {MAX_BUTTONS_PER_ROW} buttons.")
        for button in row["components"]:
            require(button["type"] == BUTTON, "components", "Must be a button.")
            require(button["style"] in range(1, 6), "style", "Must be a button style.")
            check_length(button["label"], MAX_LABEL, "label")
            if "url" not in button:
                check_length(button["custom_id"], MAX_CUSTOM_ID, "custom_id")
                require(button["custom_id"] not in seen, "custom_id", "Cannot be duplicated.")
                seen.add(button["custom_id"])
            if not button.get("disabled"):
                buttons[button["label"]] = button.get("url") or button["custom_id"]
    return buttons
