import asyncio
import subprocess
from contextlib import suppress
from itertools import count

import pytest

from tests.support.gateway import PATIENCE
from tests.support.health import readiness_becomes
from turngate.stores import StoreError, Write

DISK_BYTES = 4 * 2**20


class SmallDisk:
    def __init__(self, folder):
        self.ballast = folder / "ballast"

    async def fill(self, store):
        with pytest.raises(OSError, match="No space"):
            self.ballast.write_bytes(bytes(DISK_BYTES))

    async def free(self, store):
        self.ballast.unlink()


class PageLimit:
    """SQLite's own imitation of a full disk, for those who may not mount one."""

    async def fill(self, store):
        await store._execute("PRAGMA max_page_count = 1", ())

    async def free(self, store):
        await store._execute("PRAGMA max_page_count = 100000", ())


@pytest.fixture(params=["tmpfs", "page limit"])
def disk(request, tmp_path):
    if request.param == "page limit":
        yield PageLimit()
        return
    (home := tmp_path / "home").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("may not mount a tmpfs")
    yield SmallDisk(home)
    subprocess.run(["umount", "--lazy", home], check=True)


def refusal_of_a_message(store):
    refused, commit = asyncio.Event(), store.commit

    async def watched(changes):
        try:
            await commit(changes)
        except StoreError:
            if any(getattr(change, "space", "") == "inbox" for change in changes):
                refused.set()
            raise

    store.commit = watched
    return refused


async def test_a_full_disk_refuses_input_unacknowledged_and_recovers(disk, bot, chat, installation):
    store, room = installation.core.store, chat.direct()
    await bot.ask(room, "one")
    await bot.settled()
    await disk.fill(store)
    with suppress(StoreError):  # use up the room inside SQLite's own files
        for n in count():
            await store.commit([Write("filler", str(n), bytes(2000))])
    refused = refusal_of_a_message(store)
    said = await chat.say(room, "two " + "x" * 3900)
    await asyncio.wait_for(refused.wait(), PATIENCE)
    assert "store: refuses writes" in await readiness_becomes(installation, 503)
    assert not chat.acknowledged(said)

    await disk.free(store)
    await readiness_becomes(installation, 200)
    installation.clock.skip(60)
    await bot.sees(room, "echo: two")
    assert len(bot.model.requests) == 2
