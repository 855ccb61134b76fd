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
from gateway.text.speakers import clean, quotable
from session.state import Input
from turngate import transfers
from turngate.chat import Address, Attachment, ChatError, Remark
from turngate.events import InputPrepared, Saved
from turngate.messages import File
from turngate.stores import Blob

ALBUM_SECONDS = 1.0  # nothing marks an album's end, but its parts come closer together than this
TRIES = 3
MAX_ATTACHMENTS = 10  # as many as any platform allows in one message
MAX_NAME_BYTES = 120
VIEWABLE = {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}


async def fetch(core: Core, waiting: Input) -> tuple[InputPrepared, Sequence[Blob]]:
    """What cannot be had is named as a problem, and the text goes on without it."""
    fact, line = waiting.fact, core.lines[waiting.source]
    folder = core.setup.config.state / "uploads"
    assert fact.needs and fact.address
    speaker, remarks, saved, blobs, problems = fact.speaker, list[Remark](), [], [], []
    if fact.needs.name and (names := line.names):
        with suppress(ChatError):  # the id will do
            name = await names.name(waiting.sender.id)
            speaker = clean(replace(waiting.sender, name=name)).name
    if (since := fact.needs.remarks_since) is not None:
        try:
            remarks += await _remarks(line, fact.address, since, fact.message_id)
        except ChatError as error:
            problems.append(f"The earlier messages here could not be read: {error}")
    for n, attachment in enumerate(fact.needs.attachments):
        try:
            if n >= MAX_ATTACHMENTS:
                raise ChatError(f"the limit is {MAX_ATTACHMENTS} files a message", "rejected")
            one, blob = await _save(line, fact.address, attachment, folder / f"{waiting.id}-{n}")
        except (ChatError, OSError) as error:
            problems.append(f"“{shorten(attachment.name, 60)}” was not received: {error}")
        else:
            saved.append(one)
            blobs += [blob] if one.viewable else []
    if fact.needs.album:
        await core.clock.sleep(ALBUM_SECONDS)
    quoted = quotable([*remarks, *fact.quoted], core.secrets)
    masked = tuple(map(core.secrets.mask, problems))
    return InputPrepared(waiting.id, speaker, quoted, tuple(saved), masked), blobs


async def _remarks(line: Line, address: Address, since: float, before: str) -> Sequence[Remark]:
    history = line.history
    assert history
    return await line.call(
        "history", address, lambda: history.remarks(address, since, before), tries=TRIES
    )


async def _save(
    line: Line, address: Address, attachment: Attachment, folder: Path
) -> tuple[Saved, Blob]:
    if not (files := line.files):
        raise ChatError("this channel takes no files", "rejected")
    transfers.check_size(attachment.size)
    async with line.downloads:
        data = await line.call("download", address, lambda: files.download(attachment), tries=TRIES)
        return await asyncio.to_thread(_write, folder, attachment, Blob(data))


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
