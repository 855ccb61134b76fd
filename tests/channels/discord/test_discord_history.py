import time

from tests.support.ports import RecordingInbox, listening, saying
from turngate.chat import Address, Remark


async def test_remarks_begin_with_the_starter_and_leave_out_our_own(sim, port, inbox):
    room = sim.thread()
    await inbox.hears(room, "It broke", user="teammate", mention=False, files={"log.txt": b"x"})
    await sim.alert(room, {"title": "Build failed", "description": "Exit 1"})
    await port.post((await inbox.next()).address, saying("Mine"), "t")
    asked = await inbox.hears(room, "why?")
    await inbox.hears(room, "later")
    assert await port.remarks(asked.address, 0, asked.id) == [
        Remark("Teammate", "It broke\n[log.txt]"),
        Remark("Alerts", "Build failed\nExit 1"),
    ]


async def test_remarks_are_only_what_is_new(sim, port, inbox):
    room = sim.thread()
    await inbox.hears(room, "It broke", age=30)
    first = await inbox.hears(room, "why?", age=20)
    await inbox.hears(room, "Fixed", user="ci", bot=True, mention=False, age=10)
    second = await inbox.hears(room, "and now?")
    assert await port.remarks(second.address, first.sent_at, second.id) == [Remark("Ci", "Fixed")]
    assert not sim.calls["get_message"]


async def test_a_long_thread_gives_its_starter_and_its_latest_remarks(sim, port, inbox):
    room = sim.thread()
    for n in range(60):
        last = await inbox.hears(room, str(n), mention=False)
    remarks = await port.remarks(last.address, 0, last.id)
    assert [int(remark.text) for remark in remarks] == [0, *range(9, 59)]


async def test_a_first_direct_message_sent_in_downtime_is_found(sim, port):
    since = time.time() - 60
    await sim.say(sim.direct(), "are you there?")
    people = [sim.user_id("owner"), sim.user_id("teammate"), "404", "*"]
    async with listening(port, RecordingInbox(sim)):
        (direct,) = [room for room in await port.rooms(since, people) if room.direct]
        assert [heard.text for heard in await port.missed(direct, since)] == ["are you there?"]
    async with listening(port, RecordingInbox(sim)):
        assert sum(room.direct for room in await port.rooms(since, people)) == 2
    assert sim.calls["open_direct"] == 3


async def test_channels_that_are_closed_to_the_bot_are_not_read(sim, port):
    sim.add_closed_channel()
    sim.add_closed_channel(obfuscated=True)
    async with listening(port, RecordingInbox(sim)):
        assert await port.rooms(0, ()) == [Address(sim.shared_channel)]
