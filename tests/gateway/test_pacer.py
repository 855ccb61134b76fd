from gateway.chat.pacer import Pacer
from tests.support.clock import HastyClock
from turngate.chat import Budget

CHAT, OTHER, BOT = Budget("chat", 1, 4), Budget("other", 1, 4), Budget("bot", 2, 6)


class StillClock(HastyClock):
    def now(self):
        return 1000 + self._skipped


async def test_calls_pass_in_a_burst_and_then_at_the_rate():
    pacer = Pacer(clock := StillClock(), enabled=True)
    for _ in range(6):
        await pacer.take([CHAT])
    assert clock.waits == [1, 1]


async def test_a_wider_scope_is_shared():
    pacer = Pacer(clock := StillClock(), enabled=True)
    for narrow in [CHAT] * 4 + [OTHER] * 3:
        await pacer.take([narrow, BOT])
    assert clock.waits == [0.5]


async def test_optional_calls_leave_half_for_answers():
    pacer = Pacer(clock := StillClock(), enabled=True)
    assert [pacer.take_spare([CHAT]) for _ in range(3)] == [True, True, False]
    for _ in range(2):
        await pacer.take([CHAT])
    assert clock.waits == []


async def test_a_pause_that_the_platform_asks_for_holds_even_unpaced_but_only_there():
    pacer = Pacer(clock := StillClock(), enabled=False)
    pacer.hold([CHAT, BOT], 30)
    assert (pacer.take_spare([CHAT, BOT]), pacer.take_spare([OTHER, BOT])) == (False, True)
    await pacer.take([CHAT, BOT])
    assert clock.waits == [30]
