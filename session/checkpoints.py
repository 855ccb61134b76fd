"""A disposable cache of state. One that is missing, damaged or stale costs only time."""

import hashlib
from pathlib import Path

from session.codec import decode, encode_as
from session.state import State
from turngate.stores import Records, Write

SPACE = "checkpoint"
MIN_GAP = 200  # events

# A checkpoint holds only for the code that folded it, so its seal covers that code.
_SOURCES = ("context.py", "prompts.py", "reducer.py", "state.py")
_FOLD = hashlib.sha256(b"".join(Path(__file__).with_name(n).read_bytes() for n in _SOURCES))


def is_due(state: State, last_seq: int) -> bool:
    """The gap grows with the history, so writing them costs time in step with it."""
    return state.seq - last_seq >= max(MIN_GAP, (state.seq - state.first_seq) // 8)


def write(state: State) -> Write:
    body = encode_as(State, state)
    return Write(SPACE, state.session_id, _seal(body) + body)


async def read(records: Records, session_id: str) -> State | None:
    data = await records.record(SPACE, session_id) or b""
    seal, body = data[: _FOLD.digest_size], data[_FOLD.digest_size :]
    return decode(State, body) if seal == _seal(body) else None


def _seal(body: bytes) -> bytes:
    digest = _FOLD.copy()
    digest.update(body)
    return digest.digest()
