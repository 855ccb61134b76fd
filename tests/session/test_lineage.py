"""Successors, forks, checkpoints and eviction."""

import gc
import weakref

import pytest

from session import checkpoints, history, steps
from session.harness import WARM_SESSIONS
from session.transaction import Origin, Transaction
from tests.support.kernel import ADA, calls
from turngate import events as e
from turngate.stores import Write

ORIGIN = Origin("test", "key", ADA)


async def test_a_changed_agent_takes_over_at_the_next_idle_moment(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    await kernel.say("queued", guest=True)
    first = kernel.session.id
    await kernel.restart(model="two")
    await kernel.decide("allowed")
    assert [request.model for request in kernel.blocks.requests] == ["one", "one", "two"]
    assert kernel.heard() == ["go", "", "done", "re: done", "queued"]
    assert kernel.session.id != first
    assert kernel.state.usage.input_tokens == 9


async def test_an_old_id_leads_to_the_latest_successor(kernel):
    await kernel.say("one")
    first = kernel.session.id
    for model in ("two", "three"):
        await kernel.restart(model=model)
        await kernel.say(model)
    await kernel.restart()
    assert await kernel.harness.open(first) is kernel.session
    assert [event.seq for event in await kernel.events()] == [*range(1, kernel.state.seq + 1)]


async def test_a_fresh_start_remembers_nothing(kernel):
    await kernel.say("one")
    await kernel.do(lambda tx: tx.hand_over("fresh"))
    await kernel.restart()
    await kernel.say("two")
    assert kernel.heard() == ["two"]


async def test_a_fork_from_any_event_inherits_context_only_and_leaves_its_parent_alone(kernel):
    await kernel.say("one")
    await kernel.do(lambda tx: tx.hand_over("fresh"))
    kernel.blocks.replies.append(calls("look", "change"))
    await kernel.say("two")
    await kernel.say("queued")
    before = await kernel.events()
    for event in before:
        fork = await kernel.harness.fork(kernel.session.id, event.seq, ORIGIN)
        past = await history.replay(kernel.store, kernel.session.id, event.seq)
        assert fork.state.idle
        assert fork.state.context.first(past.context.length) == past.context
        await fork.submit(lambda tx: steps.accept(tx, e.InputReceived("fork")), ORIGIN)
        await kernel.harness.drain()
        assert await history.replay(kernel.store, fork.id) == fork.state
    assert [m.status for m in fork.state.context.messages() if m.role == "tool"] == [
        "output",
        "cancelled",
    ]
    assert await kernel.events() == before
    assert len(kernel.blocks.runs) == 1


async def test_a_fork_needs_an_event_that_exists(kernel):
    await kernel.say("one")
    with pytest.raises(ValueError, match="no event 99"):
        await kernel.harness.fork(kernel.session.id, 99, ORIGIN)


@pytest.mark.parametrize(
    "damage", [lambda b: b, lambda b: None, lambda b: b.replace(b"re:", b"xx:")]
)
async def test_a_checkpoint_changes_nothing_but_speed(kernel, damage):
    for n in range(60):
        await kernel.say(str(n))
    before = kernel.state
    stored = await kernel.store.record(checkpoints.SPACE, kernel.session.id)
    assert (await checkpoints.read(kernel.store, kernel.session.id)).seq >= checkpoints.MIN_GAP
    await kernel.store.commit([Write(checkpoints.SPACE, kernel.session.id, damage(stored))])
    await kernel.restart()
    assert kernel.state == before


async def test_an_idle_session_is_evicted_and_comes_back_whole(kernel):
    await kernel.say("one")
    before, gone = kernel.state, weakref.ref(kernel.session)
    del kernel.session, kernel.blocks.on_delta
    for _ in range(WARM_SESSIONS):
        await kernel.harness.create().submit(Transaction.begin, ORIGIN)
    gc.collect()
    assert gone() is None
    kernel.session = await kernel.harness.open(before.session_id)
    assert kernel.state == before
