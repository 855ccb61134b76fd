"""Posts each message of one conversation once, whatever is lost on the way.

Posts are made one at a time, and the cursor is stored between them. So at most one post is ever in
doubt, the next one, and its tag is known: where the platform has a history we look for it there.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gateway.chat.line import Line
from gateway.core import Core
from gateway.text.literals import line
from session.codec import decode, encode
from turngate.chat import Action, Address, ChatError, Outgoing, Preview, Upload
from turngate.stores import Change, Write

CURSORS = "cursor"
CLOCK_SKEW = 120  # seconds by which our clock may be ahead of the platform's
POSSIBLE_REPEAT = line("(possible repeat)", italic=True)


@dataclass(frozen=True, slots=True)
class Card:
    """A post that has buttons."""

    approval_id: str
    post_id: str
    seq: int  # of the event that it shows
    brief: bool = False  # the rest went in a file
    typable: bool = False  # `approve` and `deny` can mean it
    shown_at: float = 0


@dataclass(slots=True)
class Cursor:
    seq: int = 0  # every event up to here is delivered
    parts: int = 0  # and so many parts of the next
    upload: str | None = None  # its file too: empty if that was sent, else why it was not
    posts: int = 0
    last_post: str = ""
    preview: str = ""  # the post that shows the reply being streamed
    progress: str = ""  # the post that shows the progress of `progress_turn`
    progress_turn: str = ""
    receipt: str = ""  # the person's message that bears a sign of work
    cards: list[Card] = field(default_factory=list)
    settled_at: float = 0  # when one last lost its buttons
    turn_started: float = 0


async def stored_cursor(core: Core, key: str) -> Cursor:
    data = await core.store.record(CURSORS, key)
    return decode(Cursor, data) if data else Cursor()


class Outbox:
    """Hold `lock` around whatever may post."""

    def __init__(
        self, core: Core, line: Line, address: Address, cursor: Cursor, first_start: float
    ) -> None:
        self.cursor, self.lock = cursor, asyncio.Lock()
        self.changed = False  # what is on the platform has, since the cursor was stored
        self.previewing = False
        self.in_doubt_since: float | None = None  # the next post may have been made, after then
        self._core, self._line, self._key = core, line, f"{line.name}/{address.id}"
        self._address, self._first_start = address, first_start

    @classmethod
    async def open(cls, core: Core, line: Line, address: Address, first_start: float) -> "Outbox":
        cursor = await stored_cursor(core, f"{line.name}/{address.id}")
        return cls(core, line, address, cursor, first_start)

    async def save(self, *also: Change) -> None:
        if self.changed or also:
            stored = encode(self.cursor)
            await self._core.store.commit([Write(CURSORS, self._key, stored), *also])
            self.changed = encode(self.cursor) != stored

    async def post(
        self, message: Outgoing, *, repeats: bool = False, optional: Action | None = None
    ) -> str:
        """`repeats` says that an earlier process may have posted this very message.

        An optional post names the call that it will need later, and needs spare budget for both.
        """

        def send(tag: str, marked: bool) -> Awaitable[str]:
            whole = replace(message, document=(*message.document, POSSIBLE_REPEAT))
            return self._line.platform.post(self._address, whole if marked else message, tag)

        return await self._once("post", send, message, repeats, optional)

    async def upload(self, file: Upload, *, repeats: bool) -> None:
        if not (files := self._line.files):
            raise ChatError("this channel takes no files", "rejected")

        def send(tag: str, marked: bool) -> Awaitable[str]:
            named = replace(file, name=f"possible-repeat-{file.name}") if marked else file
            return files.upload(self._address, named, tag)

        await self._once("upload", send, None, repeats, None)

    async def preview(self, preview: Preview) -> None:
        cursor, address, streams = self.cursor, self._address, self._line.streams
        if not (streams and streams.can_stream(address)):
            if cursor.preview:
                await self.edit(cursor.preview, preview.message, optional=True)
            else:
                cursor.preview = await self.post(preview.message, optional="edit")
        elif cursor.preview or self.previewing:
            await self._line.call(
                "restream",
                address,
                lambda: streams.stream(address, cursor.preview, preview),
                optional=True,
            )
        else:
            cursor.preview = await self._once(
                "stream",
                lambda *_: streams.stream(address, "", preview),
                preview.message,
                False,
                "edit",
            )
        self.previewing = True
        await self.save()

    async def edit(self, post_id: str, message: Outgoing, *, optional: bool = False) -> bool:
        """False if the post is gone."""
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

    async def _once(
        self,
        action: Action,
        send: Callable[[str, bool], Awaitable[str]],
        message: Outgoing | None,
        repeats: bool,
        optional: Action | None,
    ) -> str:
        await self.save()
        repeats &= self.in_doubt_since is not None

        async def attempt() -> str:
            nonlocal repeats
            if self.in_doubt_since is not None:
                found, certain = await self._recover(self.in_doubt_since, message)
                if found:
                    return found
                repeats &= not certain
            before = self.in_doubt_since, repeats
            self.in_doubt_since, repeats = before[0] or self._core.clock.now(), True
            try:
                post_id = await send(self._tag(), before[1])
            except ChatError as error:
                if error.kind != "ambiguous":
                    self.in_doubt_since, repeats = before
                raise
            if action == "stream" and not post_id:  # a draft, which is no post
                self.in_doubt_since = before[0]
            return post_id

        post_id = await self._line.call(
            action, self._address, attempt, optional=bool(optional), later=optional
        )
        if post_id or action != "stream":
            self.cursor.posts += 1
            self.cursor.last_post = post_id or self.cursor.last_post
            self.in_doubt_since, self.changed = None, True
        return post_id

    def _tag(self) -> str:
        identity = f"{self._first_start}/{self._key}/{self.cursor.posts}"
        return hashlib.blake2b(identity.encode(), digest_size=12).hexdigest()

    async def _recover(self, since: float, message: Outgoing | None) -> tuple[str | None, bool]:
        """The post in doubt, made to show `message`; and whether the platform could tell.

        It may have been something else, such as a preview. A file cannot be edited in, so for
        one of those it is deleted instead.
        """
        platform, address = self._line.platform, self._address
        if not (history := self._line.history):
            return None, False
        since = max(since - CLOCK_SKEW, self._first_start)
        try:
            found = await history.find(address, self._tag(), self.cursor.last_post, since)
            if found and message:
                await platform.edit(address, found, message)
            elif found:
                await platform.delete(address, found)
                self.cursor.posts += 1  # the tag is spent
                return None, True
        except ChatError as error:
            if error.kind in ("unavailable", "ambiguous"):
                raise
            return None, error.kind == "missing"
        return found, message is not None  # not every platform can find a file
