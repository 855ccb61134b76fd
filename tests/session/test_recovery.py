"""Whatever a start finds in the log."""

import asyncio

from session import index, steps
from session.transaction import Origin
from tests.support.kernel import ADA, NEVER, PATIENCE, calls
from turngate import events as e
from turngate.stores import Append, Write


async def approved_but_not_started(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    approval_id = kernel.state.approvals[0].request.approval_id
    judge, kernel.blocks.judge = kernel.blocks.judge, lambda *_: asyncio.Event().wait()
    await kernel.do(lambda tx: steps.decide(tx, approval_id, "allowed"))
    kernel.blocks.judge = judge


async def test_stored_input_runs_in_order(kernel):
    kernel.blocks.replies.append(NEVER)
    for text in ("one", "two", "three"):
        await kernel.say(text)
    await kernel.restart()
    assert kernel.heard() == ["one", "re: one", "two", "three"]


async def test_a_model_call_is_sent_again_but_not_for_ever(kernel):
    kernel.blocks.replies.extend([NEVER] * 9)
    await kernel.say("go")
    for _ in range(steps.MAX_ATTEMPTS + 2):
        await kernel.restart()
    assert len(kernel.blocks.requests) == steps.MAX_ATTEMPTS
    assert [ended.ending for ended in await kernel.facts(e.TurnEnded)] == ["failed"]


async def test_an_idempotent_tool_runs_again_but_not_for_ever(kernel):
    kernel.blocks.hold = asyncio.Event()
    kernel.blocks.replies.append(calls("look"))
    await kernel.say("go")
    for _ in range(steps.MAX_ATTEMPTS + 2):
        await kernel.restart()
    assert (len(kernel.blocks.runs), kernel.results()) == (steps.MAX_ATTEMPTS, ["unknown"])


async def test_a_pending_approval_stays_the_same_approval(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    before = kernel.state
    await kernel.restart()
    assert kernel.state == before
    await kernel.decide("allowed")
    assert len(kernel.blocks.runs) == 1


async def test_an_approval_that_ran_out_in_downtime_expires(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    await kernel.harness.close()
    kernel.clock.skip(PATIENCE)
    await kernel.restart()
    assert kernel.results() == ["expired"]


async def test_an_approved_call_runs_once(kernel):
    await approved_but_not_started(kernel)
    await kernel.restart()
    await kernel.restart()
    assert (len(kernel.blocks.runs), kernel.results()) == (1, ["output"])


async def test_an_approved_call_asks_again_if_its_approver_has_lost_the_right(kernel):
    await approved_but_not_started(kernel)
    kernel.blocks.revoked.add(ADA)
    await kernel.restart()
    assert (kernel.blocks.runs, len(kernel.state.blocking)) == ([], 1)


async def test_a_started_call_is_never_rerun_and_its_twin_asks_whatever_the_rules_say(kernel):
    kernel.blocks.verdicts["change"], kernel.blocks.hold = "allow", asyncio.Event()
    kernel.blocks.replies.extend([calls("change", a=1, b=2), calls("change", b=2, a=1)])
    await kernel.say("go")
    await kernel.restart()
    assert (len(kernel.blocks.runs), kernel.results()) == (1, ["unknown"])
    assert len(kernel.state.blocking) == 1


async def test_a_start_reads_only_unfinished_sessions(kernel):
    await kernel.say("finished")
    kernel.blocks.replies.append(NEVER)
    busy = kernel.harness.create()
    await busy.submit(lambda tx: steps.accept(tx, e.InputReceived("x")), Origin("test", "k", ADA))
    assert await index.unfinished(kernel.store) == [busy.id]


async def test_a_corrupt_session_stops_only_itself(kernel):
    await kernel.store.commit([Append("0", 0, [b"{"]), Write(index.UNFINISHED, "0", b"")])
    kernel.blocks.replies.append(NEVER)
    await kernel.say("go")
    await kernel.restart()
    assert kernel.state.context.messages()[-1].text == "re: go"


async def test_a_call_in_doubt_still_asks_in_a_fork(kernel):
    kernel.blocks.verdicts["change"], kernel.blocks.hold = "allow", asyncio.Event()
    kernel.blocks.replies.extend([calls("change"), "it is unknown", calls("change")])
    await kernel.say("go")
    await kernel.restart()
    await kernel.do(lambda tx: tx.hand_over("fork"))
    await kernel.say("again")
    assert (len(kernel.blocks.runs), len(kernel.state.blocking)) == (1, 1)
