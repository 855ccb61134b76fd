"""Whether a message that is sent now would be heard and stored."""

import asyncio
import shutil

from gateway.core import Core
from turngate.stores import StoreError, Write

PROBE = "probe"
PROBE_BYTES = 16 * 1024  # like a message, more than fits in the room that is left in a page
PROBE_SECONDS = 5
# SQLite reuses its journal, so on a full disk small commits go on working after large ones fail.
MIN_FREE_BYTES = 2**20


async def problems(core: Core) -> list[str]:
    found = [f"{name}: not connected" for name, online in channels(core).items() if not online]
    if problem := tunnel_problem(core):
        found.append(f"tunnel: {problem}")
    if problem := await _store_problem(core):
        found.append(f"store: {problem}")
    return [*map(core.secrets.mask, found)]


def channels(core: Core) -> dict[str, bool]:
    """Whether each chat channel can hear people."""
    return {name: name in core.lines and core.lines[name].online for name in core.setup.chats}


def tunnel_problem(core: Core) -> str:
    if "public" not in core.setup.services:
        return ""
    if not (tunnel := getattr(core.services.get("public"), "tunnel", None)):
        return "not started"
    return "" if tunnel.url else str(tunnel.problem)


async def _store_problem(core: Core) -> str:
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            await core.store.commit([Write(PROBE, "", bytes(PROBE_BYTES)), Write(PROBE, "", None)])
            disk = await asyncio.to_thread(shutil.disk_usage, core.setup.config.state)
    except TimeoutError:
        return f"a write took longer than {PROBE_SECONDS} s"
    except (StoreError, OSError) as error:
        return f"refuses writes ({error})"
    return "the disk is full" if disk.free < MIN_FREE_BYTES else ""
