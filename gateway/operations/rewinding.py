"""Makes a store from the past safe to start on.

The gateway went on after the backup was made. So what is open in the backup may have been done
since, what is due there may have fired, what is granted may have been revoked, and what it has not
heard was answered.
"""

from gateway.chat.catchup import HEARD, Heard
from gateway.schedules import book
from session import erasure, history, index, steps
from session.codec import encode
from session.harness import random_id
from session.transaction import Origin, Transaction
from turngate.events import NoticeGiven
from turngate.stores import Append, Store, Write

UNKNOWN = (
    "The gateway was restored from a backup in which this call was open, so it may have run since."
    " Check before you repeat it."
)
NOTICE = (
    "I was restored from a backup, and remember nothing later. What I was working on then may have"
    " been done since, so I will not take it up again."
)


async def make_safe(store: Store, now: float) -> int:
    """Returns the number of sessions that had to be stopped."""
    stopped = [await _stop(store, one, now) for one in await index.unfinished(store)]
    deaf = [Write(HEARD, name, encode(Heard(now, now))) for name in await store.records(HEARD)]
    revoked = [Write(index.GRANTS, key, None) for key in await store.records(index.GRANTS)]
    overdue = [one for one in await book.entries(store) if 0 < (one.schedule.due or 0) <= now]
    await erasure.commit_all(store, [*deaf, *revoked, *(one.advanced(now) for one in overdue)])
    return sum(stopped)


async def _stop(store: Store, session_id: str, now: float) -> bool:
    state, _ = await history.load(store, session_id)
    if not state.busy:
        return False
    origin = Origin("restore", f"{session_id}/{state.seq}")
    tx = Transaction(state, origin, now, random_id, {"": state.agent})
    for call in state.turn.open_calls if state.turn else ():
        steps.finish(tx, call, "unknown", UNKNOWN)
    steps.stop(tx)
    tx.add(NoticeGiven(NOTICE))
    appended = Append(session_id, state.seq, [*map(encode, tx.events)])
    await store.commit([appended, *index.writes(state, tx.state, tx.events)])
    return True
