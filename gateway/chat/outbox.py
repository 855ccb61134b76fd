"""Posts each message of one conversation once, whatever is lost on the way.

Posts are made one at a time, and the cursor is stored between them. So at most one post is ever in
doubt, the next one, and its tag is known: where the platform has a history we look for it there.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gateway.chat.line import Line
from gateway.text.literals import line
from session.codec import decode, encode
from turngate.chat import Address, ChatError, Outgoing
from turngate.stores import Change, Records, Write

CURSORS = "cursor"
CLOCK_SKEW = 120  # seconds by which our clock may be ahead of the platform's
POSSIBLE_REPEAT = line("(possible repeat)", italic=True)


@dataclass(frozen=True, slots=True)
class Card:
    """A post that has buttons."""

    approval_id: str
    post_id: str
    seq: int  # of the event that it shows


@dataclass(slots=True)
class Cursor:
    seq: int = 0  # every event up to here is delivered
    parts: int = 0  # and so many parts of the next
    last_post: str = ""
    preview: str = ""  # the post that shows the reply being streamed
    cards: list[Card] = field(default_factory=list)
    turn_started: float = 0


class Outbox:
    def __init__(
        self,
        records: Records,
        line: Line,
        key: str,
        address: Address,
        cursor: Cursor,
        first_start: float,
    ) -> None:
        self.cursor = cursor
        self.changed = False  # what is on the platform has, since the cursor was stored
        self.in_doubt_since: float | None = None  # the next post may have been made, after then
        self._records, self._line, self._key = records, line, key
        self._address, self._first_start = address, first_start

    @classmethod
    async def open(
        cls, records: Records, line: Line, key: str, address: Address, first_start: float
    ) -> "Outbox":
        data = await records.record(CURSORS, key)
        return cls(
            records, line, key, address, decode(Cursor, data) if data else Cursor(), first_start
        )

    async def save(self, *also: Change) -> None:
        if self.changed or also:
            await self._records.commit([Write(CURSORS, self._key, encode(self.cursor)), *also])
            self.changed = False

    async def post(
        self, message: Outgoing, now: float, *, repeats: bool = False, optional: bool = False
    ) -> str:
        """`repeats` says that an earlier process may have posted this very message."""
        await self.save()
        platform, address = self._line.platform, self._address
        identity = f"{self._first_start}/{self._key}/{self.cursor.last_post}"
        tag = hashlib.blake2b(identity.encode(), digest_size=12).hexdigest()
        repeats &= self.in_doubt_since is not None

        async def attempt() -> str:
            nonlocal repeats
            if (since := self.in_doubt_since) is not None and (history := self._line.history):
                try:
                    since = max(since - CLOCK_SKEW, self._first_start)
                    found = await history.find(address, tag, self.cursor.last_post, since)
                    if found:  # perhaps as a preview, with other text
                        await platform.edit(address, found, message)
                        return found
                    repeats = False
                except ChatError as error:
                    if error.kind in ("unavailable", "ambiguous"):
                        raise
            marked = (*message.document, POSSIBLE_REPEAT) if repeats else message.document
            before = self.in_doubt_since, repeats
            self.in_doubt_since, repeats = before[0] or now, True
            try:
                return await platform.post(address, replace(message, document=marked), tag)
            except ChatError as error:
                if error.kind != "ambiguous":
                    self.in_doubt_since, repeats = before
                raise

        post_id = await self._line.call("post", address, attempt, optional=optional)
        self.cursor.last_post, self.in_doubt_since, self.changed = post_id, None, True
        return post_id

    async def edit(self, post_id: str, message: Outgoing, *, optional: bool = False) -> bool:
        """False if someone has deleted the post."""
        platform, address = self._line.platform, self._address
        try:
            await self._line.call(
                "edit", address, lambda: platform.edit(address, post_id, message), optional=optional
            )
        except ChatError as error:
            if error.kind != "missing":
                raise
            return False
        return True

    async def delete(self, post_id: str) -> None:
        """A post that is gone already, or too old to delete, is left at that."""
        platform, address = self._line.platform, self._address
        with suppress(ChatError):
            await self._line.call("delete", address, lambda: platform.delete(address, post_id))
