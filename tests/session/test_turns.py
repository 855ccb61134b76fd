import asyncio

import pytest

from session import steps
from session.drivers import MAX_TRIES
from tests.support.kernel import ADA, BOB, NEVER, PATIENCE, calls, quiet
from turngate import events as e
from turngate.messages import AssistantMessage, ToolCall, Usage
from turngate.principals import GATEWAY
from turngate.providers import ProviderError
from turngate.stores import StoreError
from turngate.tools import MASK, MAX_RESULT_CHARS


def later(kernel):
    reply = asyncio.get_running_loop().create_future()
    kernel.blocks.replies.append(reply)
    return reply


async def test_the_second_turn_remembers_the_first(kernel):
    await kernel.say("one")
    await kernel.say("two")
    assert kernel.heard() == ["one", "re: one", "two"]
    assert kernel.state.idle
    assert kernel.state.usage == Usage(6, 4)


async def test_every_event_says_who_and_what_caused_it(kernel):
    await kernel.say("hello")
    opening, received, started, requested, replied, ended = await kernel.events()
    assert [event.seq for event in await kernel.events()] == [1, 2, 3, 4, 5, 6]
    assert (received.source, received.causation_id, received.principal) == ("test", "key", ADA)
    assert [event.causation_id for event in (started, requested, replied, ended)] == [
        event.id for event in (received, started, requested, replied)
    ]
    assert {event.turn_id for event in (started, requested, replied, ended)} == {started.id}
    assert (replied.source, replied.principal, replied.type) == ("ask_model", ADA, "ModelReplied")
    assert opening.session_id == ended.session_id == kernel.session.id


async def test_a_model_request_is_stored_as_a_range_and_a_digest(kernel):
    await kernel.say("one")
    await kernel.say("two")
    request = (await kernel.facts(e.ModelRequested))[-1]
    assert request == e.ModelRequested(3, kernel.state.context.first(3).digest)


async def test_a_message_in_mid_turn_joins_at_the_next_step(kernel):
    reply = later(kernel)
    await kernel.say("one")
    await kernel.say("and this")
    reply.set_result(calls("look"))
    await quiet()
    assert kernel.heard() == ["one", "", "done", "and this"]
    assert len(await kernel.facts(e.TurnStarted)) == 1


async def test_messages_during_the_last_step_share_the_next_turn(kernel):
    reply = later(kernel)
    for text in ("one", "two", "three"):
        await kernel.say(text)
    reply.set_result("first")
    await quiet()
    assert kernel.heard() == ["one", "first", "two", "three"]


async def test_a_guest_shares_no_turn_and_gets_no_default_read(kernel):
    reply = later(kernel)
    await kernel.say("one")
    await kernel.say("psst", BOB, guest=True)
    await kernel.say("three")
    kernel.blocks.replies.extend(["first", calls("look")])
    reply.set_result(calls("look"))
    await quiet()
    assert [len(turn.inputs) for turn in await kernel.facts(e.TurnStarted)] == [1, 1]
    assert len(kernel.blocks.runs) == len(kernel.state.approvals) == 1
    await kernel.decide("allowed")
    assert "three" not in [m.text for m in kernel.blocks.requests[-2].messages]
    assert kernel.heard()[-1] == "three"


async def test_input_past_the_limits_is_refused_in_plain_sight(kernel):
    kernel.blocks.replies.append(NEVER)
    await kernel.say("x" * (steps.MAX_INPUT_CHARS + 1))
    for n in range(steps.MAX_WAITING + 2):
        await kernel.say(str(n))
    too_long, too_many = await kernel.facts(e.NoticeGiven)
    assert "200,000 characters" in too_long.text
    assert "already waiting" in too_many.text
    assert len(kernel.state.queue) == steps.MAX_WAITING


async def test_a_call_waits_for_consent_and_records_the_decider(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    assert not kernel.blocks.runs
    await kernel.decide("allowed", BOB)
    [settled] = await kernel.events(e.ApprovalSettled)
    assert (settled.principal, len(kernel.blocks.runs), kernel.results()) == (BOB, 1, ["output"])


async def test_the_first_decision_wins(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    [request] = await kernel.facts(e.ApprovalRequested)
    await kernel.decide("denied", BOB)
    await kernel.do(lambda tx: steps.decide(tx, request.approval_id, "allowed"))
    assert (kernel.blocks.runs, kernel.heard()[-1]) == ([], "Not run: a person denied it.")


async def test_an_approval_expires_and_names_no_denier(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    kernel.clock.skip(PATIENCE)
    await quiet()
    [settled] = await kernel.events(e.ApprovalSettled)
    assert (settled.principal, kernel.results()) == (GATEWAY, ["expired"])


async def test_a_press_that_beats_a_late_timer_still_finds_it_expired(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    kernel.clock._skipped += PATIENCE  # as after a laptop's sleep, when timers have stood still
    await kernel.decide("allowed")
    assert (kernel.blocks.runs, kernel.results()) == ([], ["expired"])


async def test_calls_are_decided_independently_and_answered_in_order(kernel):
    kernel.blocks.replies.append(calls("change", "look", "change", "nonsense"))
    await kernel.say("go")
    await kernel.decide("allowed", number=1)
    await kernel.decide("denied")
    assert kernel.results() == ["denied", "output", "output", "error"]


async def test_calls_that_change_things_run_one_at_a_time(kernel):
    kernel.blocks.verdicts["change"], kernel.blocks.hold = "allow", asyncio.Event()
    kernel.blocks.replies.append(calls("change", "change", "look", "look"))
    await kernel.say("go")
    assert [call.name for call in kernel.blocks.runs] == ["change", "look", "look"]
    kernel.blocks.hold.set()
    await quiet()
    assert kernel.results() == ["output"] * 4


async def test_a_call_that_would_no_longer_do_what_the_card_said_asks_again(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    kernel.blocks.title = "Do something else"
    await kernel.decide("allowed")
    assert not kernel.blocks.runs
    assert kernel.state.blocking[0].title == "Do something else"


async def test_free_text_is_never_consent(kernel):
    kernel.blocks.replies.append(calls("change"))
    await kernel.say("go")
    await kernel.say("yes, allow")
    [blocked] = await kernel.facts(e.InputBlocked)
    await kernel.do(lambda tx: steps.deny_all(tx, blocked.approval_id))
    assert (kernel.blocks.runs, kernel.results()) == ([], ["denied"])
    assert kernel.heard()[-1] == "yes, allow"


async def test_a_persons_own_call_needs_no_model_but_is_remembered(kernel):
    await kernel.say("/run", call=ToolCall("", "change", "{}"))
    await kernel.decide("allowed")
    assert kernel.state.idle
    assert not kernel.blocks.requests
    await kernel.say("explain")
    assert kernel.heard() == ["/run", "", "done", "explain"]


@pytest.mark.parametrize(("decision", "requests"), [("allowed", 2), ("denied", 1)])
async def test_a_held_input_blocks_nothing_and_runs_only_if_allowed(kernel, decision, requests):
    await kernel.do(lambda tx: steps.hold(tx, e.InputReceived("old"), "Still?", PATIENCE))
    await kernel.say("new")
    await kernel.decide(decision)
    assert len(kernel.blocks.requests) == requests
    assert kernel.state.idle


async def test_stop_cancels_what_runs_and_what_waits(kernel):
    kernel.blocks.hold = asyncio.Event()
    kernel.blocks.replies.append(calls("look", "change"))
    await kernel.say("go")
    await kernel.say("more")
    await kernel.do(steps.stop)
    assert kernel.state.idle
    assert not kernel.session.work
    assert kernel.results() == ["cancelled", "cancelled"]
    assert await kernel.facts(e.TurnEnded) == [
        e.TurnEnded("stopped", "Stopped. Waiting messages dropped: 1.")
    ]


async def test_a_reply_that_comes_with_a_stop_is_discarded(kernel):
    reply = later(kernel)
    await kernel.say("go")
    reply.set_result(calls("look"))
    await kernel.do(steps.stop)
    assert not kernel.blocks.runs
    assert kernel.state.idle


async def test_retries_honour_retry_after(kernel):
    busy = ProviderError("busy", "transient", retry_after=7)
    kernel.blocks.replies.extend([busy, ProviderError("oops", "transient"), "fine"])
    await kernel.say("go")
    assert kernel.clock.waits == [7, 0.5]
    assert await kernel.facts(e.TurnEnded) == [e.TurnEnded("answered")]


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        (ProviderError("do this", "transient"), MAX_TRIES),
        (ProviderError("do this", "transient", retry_after=3600), 1),
        (ProviderError("do this", "setup"), 1),
    ],
)
async def test_a_failure_ends_only_its_own_turn(kernel, error, tries):
    kernel.blocks.replies.extend([error] * tries)
    await kernel.say("one")
    await kernel.say("two")
    assert (await kernel.facts(e.TurnEnded))[0] == e.TurnEnded("failed", "do this")
    assert (len(kernel.blocks.requests), kernel.heard()) == (tries + 1, ["one", "two"])


async def test_input_that_the_api_refuses_does_not_spoil_later_turns(kernel):
    await kernel.say("one")
    kernel.blocks.replies.append(ProviderError("too long", "request"))
    await kernel.say("poison")
    await kernel.say("two")
    assert kernel.heard() == ["one", "re: one", "two"]


async def test_a_broken_provider_or_tool_costs_one_step(kernel):
    kernel.blocks.output = KeyError("bug")
    kernel.blocks.replies.extend([calls("look"), ZeroDivisionError()])
    await kernel.say("go")
    assert kernel.results() == ["error"]
    assert [ended.ending for ended in await kernel.facts(e.TurnEnded)] == ["failed"]


@pytest.mark.parametrize(
    ("replies", "note"),
    [
        ([calls("look", n=n) for n in range(60)], "after 50 steps"),
        ([calls("look")] * 9, "3 times in a row"),
        ([AssistantMessage("cut o", stop="length")], "output limit"),
        ([AssistantMessage(stop="refusal")], "declined"),
        ([AssistantMessage(" ")], "empty"),
    ],
)
async def test_the_default_mode_halts_and_says_why(kernel, replies, note):
    kernel.blocks.replies.extend(replies)
    await kernel.say("go")
    await kernel.harness.drain()
    [ended] = await kernel.facts(e.TurnEnded)
    assert ended.ending == "halted"
    assert note in ended.note


async def test_a_large_output_is_stored_once_and_the_model_sees_its_ends(kernel):
    kernel.blocks.output = "A" + "x" * 100_000 + "Z"
    kernel.blocks.replies.extend([calls("look"), "ok"])
    await kernel.say("go")
    [finished] = await kernel.facts(e.ToolFinished)
    text = finished.result.text
    assert (text[0], text[-1]) == ("A", "Z")
    assert len(text) < MAX_RESULT_CHARS + 100
    assert await kernel.store.blob(finished.blob) == kernel.blocks.output.encode()


async def test_a_secret_in_a_tools_output_reaches_neither_log_nor_model(kernel):
    kernel.secrets.add("0123456789abcdef")
    kernel.blocks.output = "key=0123456789abcdef"
    kernel.blocks.replies.append(calls("look"))
    await kernel.say("go")
    assert kernel.heard()[-1] == f"key={MASK}"
    assert "0123456789abcdef" not in repr(await kernel.events())


async def test_an_outcome_waits_for_a_full_disk(kernel):
    reply = later(kernel)
    await kernel.say("go")
    commit, failures = kernel.store.commit, [StoreError("full")] * 3

    async def flaky(changes):
        if failures:
            raise failures.pop()
        await commit(changes)

    kernel.store.commit = flaky
    reply.set_result("kept")
    await quiet()
    assert kernel.state.context.messages()[-1].text == "kept"
    assert len(kernel.blocks.requests) == 1


async def test_an_outcome_that_cannot_be_stored_ends_its_turn_in_plain_sight(kernel):
    kernel.blocks.replies.append(AssistantMessage(calls=(ToolCall("", "\ud83d", "{}"),)))
    await kernel.say("one")
    await kernel.say("two")
    assert "Something broke" in (await kernel.facts(e.NoticeGiven))[0].text
    assert kernel.state.context.messages()[-1].text == "re: two"
