"""All that the state holds of a conversation, and its deletion. Only while no channel runs.

Inbox keys stay, so that a platform which sends an old message again does not have it run again.
"""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.chat.delivery import UNDELIVERED
from gateway.chat.outbox import CURSORS, Cursor, stored_cursor
from gateway.conversations import ACTIVE, BINDINGS, Binding
from gateway.core import Core
from gateway.spending import ledger
from session import erasure
from session.codec import decode, encode
from session.erasure import Contents, Lineage
from turngate.stores import Store, Write


@dataclass(frozen=True, slots=True)
class History:
    sessions: Lineage
    bindings: dict[str, Binding]  # by the key of the conversation


Surveyed = tuple[History, Contents]


async def find(store: Store) -> list[History]:
    bound: dict[str, list[tuple[str, Binding]]] = defaultdict(list)
    for key, data in (await store.records(BINDINGS)).items():
        binding = decode(Binding, data)
        bound[binding.session_id].append((key, binding))
    return [
        History(lineage, dict(pair for session_id in lineage for pair in bound[session_id]))
        for lineage in await erasure.lineages(store)
    ]


async def survey(store: Store, histories: Sequence[History]) -> list[Surveyed]:
    return [(one, await Contents.of(store, one.sessions)) for one in histories]


async def erase(core: Core, doomed: Sequence[Surveyed]) -> None:
    store = core.store
    inputs = {one for _, contents in doomed for one in contents.inputs}
    await asyncio.to_thread(_remove_uploads, core.setup.config.state / "uploads", inputs)
    await erasure.commit_all(store, await _mentions(store, [history for history, _ in doomed]))
    await erasure.erase(
        store, [(one.sessions, contents, await _unbinding(core, one)) for one, contents in doomed]
    )
    await store.scrub()


async def _mentions(store: Store, histories: Sequence[History]) -> list[Write]:
    """Removes the records that are filed by date."""
    sessions = {session_id for one in histories for session_id in one.sessions}
    conversations = {key for one in histories for key in one.bindings}
    charges = [key for key in await store.records(ledger.SPACE) if key.split("/")[1] in sessions]
    writes = [Write(ledger.SPACE, key, None) for key in charges]
    for key in await store.records(ACTIVE):
        channel, _day, _hour, conversation_id = key.split("/", 3)
        if f"{channel}/{conversation_id}" in conversations:
            writes.append(Write(ACTIVE, key, None))
    return writes


async def _unbinding(core: Core, history: History) -> list[Write]:
    writes = []
    for key in history.bindings:
        # Posts are tagged by their count, and Discord drops one whose tag it has lately seen.
        blank = Cursor(posts=(await stored_cursor(core, key)).posts)
        writes += [Write(BINDINGS, key, None), Write(UNDELIVERED, key, None)]
        writes.append(Write(CURSORS, key, encode(blank)))
    return writes


def _remove_uploads(uploads: Path, inputs: Collection[str]) -> None:
    for folder in uploads.glob("*-*"):
        if folder.name.rpartition("-")[0] in inputs:
            shutil.rmtree(folder)
