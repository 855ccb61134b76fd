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
    since: float = 0  # when that message was sent; a catch-up brings older ones again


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
        if message.id in room.remarks or not (message.edited or message.sent_at < room.since):
            room.remarks[message.id] = Remark(message.sender.name, message.text)
            kept = recent([*room.remarks.values()])
            room.remarks = dict(zip([*room.remarks][-len(kept) :], kept, strict=True))

    def answered(self, message: Inbound) -> None:
        room = Room(whole=True, album=message.album, since=message.sent_at)
        self._rooms[message.address.id] = room

    def missed_some(self) -> None:
        for room in self._rooms.values():
            room.whole = False
