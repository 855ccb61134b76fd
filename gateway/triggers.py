"""What hooks and schedules share: where their input goes, and what the config may say of it."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from config.tables import suggest
from gateway.core import Core, Trigger
from gateway.setup import Setup
from turngate.chat import Address, ChatError

LOOKUP_SECONDS = 5  # GitHub waits ten for an answer
NAME = re.compile(r"[\w-]{1,64}")
PLACE = re.compile(r"(?P<channel>[^/:\s]+)(?::(?P<user>\w+)|/(?P<id>[\w.-]+(?:/[\w.-]+)?))")


async def send(core: Core, place: str, trigger: Trigger) -> bool:
    """Returns False for a repeat. What raises Backlog, ChatError or Conflict was not stored."""
    found = PLACE.fullmatch(place)
    if not found:
        raise ChatError(f"{place} is not a conversation", "unreachable")
    mailbox = core.mailbox(found["channel"])
    if found["id"]:
        address = Address(found["id"], room=found["id"].rpartition("/")[0])
    else:
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                address = await mailbox.direct(found["user"])
        except TimeoutError:
            raise ChatError(f"the chat with {place} was not found in time", "unavailable") from None
    return await mailbox.trigger(address, trigger)


@contextmanager
def blaming(setup: Setup, key: str) -> Iterator[None]:
    """Makes a ValueError a mistake in that key of the config."""
    try:
        yield
    except ValueError as error:
        raise setup.config.reader.error(key, str(error)) from None


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise ValueError("a name is at most 64 letters, digits, hyphens and underscores.")


def place_of(setup: Setup, written: str) -> str:
    """The place or account, with its channel spelt as the config does. Raises ValueError."""
    if not (found := PLACE.fullmatch(written.strip())):
        raise ValueError(
            f'"{written}" is no place. Write one as /whoami shows it, such as "slack/C123", or an'
            ' account for a direct chat, such as "telegram:1001".'
        )
    channels = {name.lower(): name for name in (*setup.config.channels, *setup.channels)}
    if not (channel := channels.get(found["channel"].lower())):
        hint = suggest(found["channel"], channels.values())
        raise ValueError(f'there is no channel "{found["channel"]}". {hint}')
    return channel + found[0][found.end("channel") :]


def check_tools(setup: Setup, names: Iterable[str]) -> None:
    known = setup.assembly.tools
    for name in names:
        if name not in known:
            raise ValueError(f'no agent has a tool "{name}". {suggest(name, known)}')
