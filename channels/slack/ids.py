"""How Slack's channels, threads and timestamps are spelt in the contract's ids.

An address is "CHANNEL" or "CHANNEL/ROOT_TS". A post is its timestamp, with a prefix if it began as
a stream: such a post needs other handling, and its id is all that outlives a restart.
"""

import re

from turngate.chat import Address

STREAM = "stream:"
TIMESTAMP = re.compile(r"\d+\.\d{6}")


def address(channel: str, thread: str | None = None) -> Address:
    direct = is_direct(channel)
    if thread:
        return Address(f"{channel}/{thread}", direct, room=channel)
    return Address(channel, direct)


def is_direct(channel: str) -> bool:
    return channel.startswith("D")


def channel(address: Address) -> str:
    return address.id.partition("/")[0]


def thread(address: Address) -> str | None:
    return address.id.partition("/")[2] or None


def is_stream(post_id: str) -> bool:
    return post_id.startswith(STREAM)


def ts(post_id: str) -> str:
    return post_id.removeprefix(STREAM)


def is_message(inbound_id: str) -> bool:
    """A slash command or a press of the stop button has an id, but is not a message."""
    return TIMESTAMP.fullmatch(inbound_id) is not None
