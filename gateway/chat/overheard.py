"""What others said in shared rooms since the bot was last spoken to. It is kept in memory only."""

from collections import OrderedDict
from dataclasses import dataclass, field

from gateway.text.speakers import recent
from turngate.chat import Inbound, Remark

MAX_ROOMS = 1024


@dataclass(slots=True)
class Room:
    remarks: dict[str, Remark] = field(default_factory=dict)  # by message id
    whole: bool = False  # nothing has been missed since the bot was last spoken to
    album: str = ""  # of that last message; only an album's first part has the mention
    read_until: float = 0  # what is older came from the history, and may come again in a catch-up


class Overheard:
    def __init__(self) -> None:
        self._rooms: OrderedDict[str, Room] = OrderedDict()

    def room(self, conversation_id: str) -> Room:
        room = self._rooms[conversation_id] = self._rooms.pop(conversation_id, Room())
        if len(self._rooms) > MAX_ROOMS:
            self._rooms.popitem(last=False)
        return room

    def note(self, message: Inbound) -> None:
        if message.address.direct or not message.text:
            return
        room = self.room(message.address.id)
        is_news = not message.edited and message.sent_at >= room.read_until
        if is_news or message.id in room.remarks:
            room.remarks[message.id] = Remark(message.sender.name, message.text)
            kept = recent([*room.remarks.values()])
            room.remarks = dict(zip([*room.remarks][-len(kept) :], kept, strict=True))

    def answered(self, message: Inbound) -> None:
        room = self.room(message.address.id)
        if not room.whole:
            room.read_until = message.sent_at
        room.remarks, room.whole, room.album = {}, True, message.album

    def missed_some(self) -> None:
        for room in self._rooms.values():
            room.whole = False
