"""A typed `approve` or `deny`. It counts only when there is no doubt which card it means."""

import re

from gateway.approvals import presses
from gateway.chat.outbox import Cursor
from gateway.core import Core
from gateway.text.literals import escape
from permissions.pairing import CODE_SECONDS
from session.steps import short_code
from turngate.chat import Inbound

MAX_NOTE_CHARS = 2000
WORD = re.compile(r"[/!]?(?:(approve)(?:\s+(\w{4}))?[.!]?|(deny)\b[\s:,.!]*(.*))", re.I | re.DOTALL)


def may_be_one(message: Inbound) -> bool:
    return WORD.fullmatch(message.text) is not None and not message.attachments


async def decide(core: Core, message: Inbound, cursor: Cursor) -> str | None:
    """What to reply, which is nothing if it counted. None if it is only text."""
    found, cards = WORD.fullmatch(message.text), [card for card in cursor.cards if card.typable]
    if not (found and cards):
        return None
    by_code = {short_code(card.approval_id): card.approval_id for card in cards}
    rest = found[2] or found[4] or ""
    code, _, after = rest.partition(" ")
    open_ids = {card.approval_id for card in cards}
    # A question, or a stranger's request, which nothing closes when its code expires
    others = {c.approval_id for c in cursor.cards if message.sent_at - c.shown_at < CODE_SECONDS}
    replied = [card.approval_id for card in cards if card.post_id == message.replies_to]
    # The writer saw the one card if it was up before they wrote, and no other has gone since.
    seen_since = max(min(card.shown_at for card in cards), cursor.settled_at)
    if code.lower() in by_code and len(by_code) == len(open_ids):
        approval_id, rest = by_code[code.lower()], after
    elif found[2]:
        return f"No open card here has the code `{code}`."
    elif replied:
        approval_id = replied[0]
    elif len(open_ids | others) == 1 and seen_since <= message.sent_at and not message.replies_to:
        [approval_id] = open_ids
    else:
        options = " or ".join(f"`{found[1] or found[3]} {one}`".lower() for one in by_code)
        return f"I cannot be sure which request you mean. Use its buttons, or write {options}."
    action = "allow" if found[1] else "deny"
    note = rest.strip()[:MAX_NOTE_CHARS]
    return escape(await presses.press(core, f"{action}:{approval_id}", message.sender, note))
