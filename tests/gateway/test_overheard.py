from gateway.chat.overheard import Overheard
from turngate.chat import Address, Inbound
from turngate.principals import Principal


def said(at):
    return Inbound(Address("thread"), str(at), Principal("slack", "U1", "Sam"), f"at {at}", at)


def test_a_late_remark_is_news_unless_the_history_had_it():
    overheard = Overheard()
    overheard.answered(said(2))  # which reads the history
    overheard.answered(said(4))
    overheard.note(said(1))
    overheard.note(said(3))
    assert [one.text for one in overheard.room("thread").remarks.values()] == ["at 3"]
