"""Fetches what a stored message still needs from its platform: files, context and a name."""

import asyncio
import mimetypes
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gateway.chat.line import Line
from gateway.core import Core
from gateway.text.literals import shorten
from session.state import Input
from turngate.chat import MAX_DOWNLOAD_BYTES, Address, Attachment, ChatError, Remark
from turngate.events import InputPrepared, Saved
from turngate.messages import File
from turngate.stores import Blob

ALBUM_SECONDS = 1.0  # nothing marks an album's end, but its parts come closer together than this
TRIES = 3
MAX_ATTACHMENTS = 10  # as many as any platform allows in one message
PARALLEL_DOWNLOADS = 4
MAX_NAME_BYTES = 120
VIEWABLE = {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}


class Fetcher:
    def __init__(self, core: Core, line: Line, folder: Path) -> None:
        self._core, self._line, self._folder = core, line, folder
        self._downloads = asyncio.Semaphore(PARALLEL_DOWNLOADS)

    async def fetch(self, waiting: Input) -> tuple[InputPrepared, Sequence[Blob]]:
        """What cannot be had is named as a problem, and the text goes on without it."""
        fact, core = waiting.fact, self._core
        assert fact.needs and fact.address
        speaker, remarks, saved, blobs, problems = fact.speaker, list[Remark](), [], [], []
        if fact.needs.name and (names := self._line.names):
            with suppress(ChatError):  # the id will do
                name = await names.name(waiting.sender.id)
                speaker = core.clean(replace(waiting.sender, name=name)).name
        if (since := fact.needs.remarks_since) is not None:
            try:
                remarks += await self._remarks(fact.address, since, fact.message_id)
            except ChatError as error:
                problems.append(f"The earlier messages here could not be read: {error}")
        for n, attachment in enumerate(fact.needs.attachments):
            try:
                if n >= MAX_ATTACHMENTS:
                    raise ChatError(f"the limit is {MAX_ATTACHMENTS} files a message", "rejected")
                one, blob = await self._save(fact.address, attachment, f"{waiting.id}-{n}")
            except (ChatError, OSError) as error:
                problems.append(f"“{shorten(attachment.name, 60)}” was not received: {error}")
            else:
                saved.append(one)
                blobs += [blob] if one.viewable else []
        if fact.needs.album:
            await core.clock.sleep(ALBUM_SECONDS)
        quoted = core.quotable([*remarks, *fact.quoted])
        masked = tuple(map(core.secrets.mask, problems))
        return InputPrepared(waiting.id, speaker, quoted, tuple(saved), masked), blobs

    async def _remarks(self, address: Address, since: float, before: str) -> Sequence[Remark]:
        history = self._line.history
        assert history
        return await self._line.call(
            "history", address, lambda: history.remarks(address, since, before), tries=TRIES
        )

    async def _save(self, address: Address, attachment: Attachment, key: str) -> tuple[Saved, Blob]:
        if not (files := self._line.files):
            raise ChatError("this channel takes no files", "rejected")
        if attachment.size > MAX_DOWNLOAD_BYTES:
            raise ChatError(f"the limit is {MAX_DOWNLOAD_BYTES >> 20} MiB", "rejected")
        async with self._downloads:
            data = await self._line.call(
                "download", address, lambda: files.download(attachment), tries=TRIES
            )
            return await asyncio.to_thread(_write, self._folder / key, attachment, Blob(data))


def safe_name(name: str) -> str:
    """No folders, no leading dot or dash, and nothing that a shell would have to quote."""
    plain = re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", name)[-1])
    return plain.encode()[-MAX_NAME_BYTES:].decode(errors="ignore").lstrip(".-") or "file"


def _write(folder: Path, attachment: Attachment, blob: Blob) -> tuple[Saved, Blob]:
    path = folder / safe_name(attachment.name)
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(blob.data)
        file.flush()
        os.fsync(file.fileno())
    stated = re.match(r"[\w.+-]+/[\w.+-]+", attachment.media_type.lower())
    kind = stated[0] if stated else mimetypes.guess_type(path)[0] or "application/octet-stream"
    return Saved(File(path.name, kind, blob.digest), str(path), kind in VIEWABLE), blob
