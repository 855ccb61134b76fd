"""Reads the log back. A session's history begins in its parent's, which is never copied."""

import sys
from collections.abc import AsyncIterator

from session import checkpoints
from session.codec import decode_event
from session.reducer import reduce
from session.state import State
from turngate.events import Event, Fact, SessionStarted
from turngate.stores import Log, Store

PAGE = 250  # events decoded in one go, which takes a few milliseconds
END = sys.maxsize


class NoSuchSession(LookupError):
    pass


async def read(
    log: Log, session_id: str, after: int = 0, until: int = END
) -> AsyncIterator[Event[Fact]]:
    """The events past `after` and up to `until`, those of the session's ancestors included."""
    lineage = [(session_id, until)]
    while (parent := (await _opening(log, lineage[-1][0])).parent) and parent.seq > after:
        lineage.append((parent.session_id, min(parent.seq, lineage[-1][1])))
    for ancestor, last in reversed(lineage):
        more = True
        while more and after < last:
            page = await log.events(ancestor, after, min(PAGE, last - after))
            events = [event for event in map(decode_event, page) if event.seq <= last]
            for event in events:
                after = event.seq
                yield event
            more = len(events) == PAGE


async def replay(log: Log, session_id: str, until: int = END, base: State | None = None) -> State:
    """The state after the event `until`, folded from `base` or from the start. Runs no driver."""
    if base is None:
        opening = await _opening(log, session_id)
        before = opening.first_seq - 1 if opening.first_seq <= until else 0
        base = State(session_id, opening.agent, seq=before)
    state = base
    async for event in read(log, session_id, base.seq, until):
        if isinstance(event.fact, SessionStarted) and (earlier := event.fact.resumes):
            state = state.with_context_of(await replay(log, earlier.session_id, earlier.seq))
        state = reduce(state, event)
    return state


async def load(store: Store, session_id: str, until: int = END) -> tuple[State, int]:
    """Like `replay`, but from a checkpoint if one helps. Also says where the folding began."""
    checkpoint = await checkpoints.read(store, session_id)
    base = checkpoint if checkpoint and checkpoint.seq <= until else None
    state = await replay(store, session_id, until, base)
    return state, base.seq if base else state.first_seq


async def earlier(store: Store, session_id: str, limit: int) -> list[State]:
    """The sessions that were left for a fresh start or a fork, the latest first."""
    found: list[State] = []
    while len(found) < limit and (parent := (await _opening(store, session_id)).parent):
        session_id = parent.session_id
        if parent.descent != "successor":
            state, _ = await load(store, session_id, parent.seq)
            found += [state] if state.context.length else []
    return found


async def _opening(log: Log, session_id: str) -> SessionStarted:
    for data in await log.events(session_id, 0, 1):
        if isinstance(fact := decode_event(data).fact, SessionStarted):
            return fact
    raise NoSuchSession(session_id)
