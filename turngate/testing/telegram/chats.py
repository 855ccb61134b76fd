"""The people's side of Telegram, which reaches the bot as a queue of updates.

The shared room is a forum, privacy mode is off, and bots hear each other.
"""

import itertools
import mimetypes
import re
import time
from pathlib import PurePosixPath

from turngate.testing.chat import BOT_NAME, ChatSimulator, Json, Post, Press, Room, Utterance
from turngate.testing.telegram.content import bad_request

BOT: Json = {"id": 7000000001, "is_bot": True, "first_name": "Turngate", "username": BOT_NAME}
BASIC_GROUP, UPGRADED_GROUP = "-4000000001", "-1002000000002"

# How a person's app sends each kind of file. All others go as documents.
MEDIA_KINDS = {".jpg": "photo", ".ogg": "voice", ".mp4": "video", ".webp": "sticker"}

Place = tuple[str, str | None]  # a chat and a topic


class TelegramChats(ChatSimulator):
    """Holds the chats and queues the updates. `TelegramSimulator` adds the Bot API."""

    name = "telegram"
    shared_channel = "-1002000000001"
    press_deadline = 10  # undocumented: roughly how long a client shows its spinner

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._message_ids = itertools.count(100)
        self._update_ids = itertools.count(500)
        self._messages: dict[str, Json] = {}
        self._files: dict[str, bytes] = {}
        self._updates: dict[str, Json] = {}  # these three go by message id, or press id
        self._unconfirmed: set[str] = set()
        self._repeats: set[str] = set()
        self._allowed_updates: list[str] = []
        self._typing: set[Place] = set()
        self._drafts: dict[Place, Json] = {}
        self._deleted_topics: set[str | None] = set()
        self._upgraded = False

    # Places

    def thread(self) -> Room:
        return Room("thread", self.shared_channel, self._open_topic(self.shared_channel))

    def direct_topic(self) -> Room:
        """A new topic in the owner's direct chat."""
        chat = self.direct().channel
        return Room("direct", chat, self._open_topic(chat))

    def delete_topic(self, room: Room) -> None:
        self._deleted_topics.add(room.thread)

    def basic_group(self) -> Room:
        return Room("lobby", BASIC_GROUP)

    def upgrade_group(self) -> Room:
        """The basic group becomes a supergroup, which has another id."""
        self._upgraded = True
        return Room("lobby", UPGRADED_GROUP)

    def working(self, room: Room) -> bool:
        return (room.channel, room.thread) in self._typing

    def draft(self, room: Room) -> str | None:
        draft = self._drafts.get((room.channel, room.thread))
        return None if draft is None else str(draft.get("text", ""))

    def _open_topic(self, chat: str) -> str:
        topic = self._store(chat, None, self._person("owner"), int(time.time()))
        topic["forum_topic_created"] = {"name": "A topic", "icon_color": 7322096}
        topic |= {"message_thread_id": topic["message_id"], "is_topic_message": True}
        return str(topic["message_id"])

    def _chat(self, chat: str) -> Json:
        if chat == self.shared_channel:
            return {"id": int(chat), "type": "supergroup", "title": "Team", "is_forum": True}
        if chat in (BASIC_GROUP, UPGRADED_GROUP):
            kind = "group" if chat == BASIC_GROUP else "supergroup"
            return {"id": int(chat), "type": kind, "title": "Friends"}
        if name := self._user_name(chat):
            return {"id": int(chat), "type": "private", "first_name": name.title()}
        raise bad_request("chat not found")

    # What people do

    async def edit(self, message_id: str, text: str) -> None:
        message = self._messages[message_id]
        field = "text" if "text" in message else "caption"
        mention = f"@{BOT_NAME}" in message.get(field, "")
        for name in ("entities", "caption_entities"):
            message.pop(name, None)
        message |= _written(text, mention, field) | {"edit_date": int(time.time())}
        self._enqueue(f"edit-{self._instant()}", "edited_message", message)

    async def command(self, room: Room, name: str, text: str = "") -> None:
        await self.until(lambda: name in self.commands)  # the bot may still be registering it
        await self.say(room, f"/{name} {text}".strip())

    async def forward(self, room: Room, text: str, *, author: str) -> str:
        """The room's person forwards what `author` wrote elsewhere."""
        origin = {"type": "user", "sender_user": self._person(author), "date": int(time.time())}
        return self._write(room, _written(text) | {"forward_origin": origin})

    async def quote(self, room: Room, message_id: str, part: str, text: str) -> str:
        """The room's person replies to `part` of a message."""
        position = self._messages[message_id]["text"].index(part)
        quote = {"text": part, "position": position, "is_manual": True}
        return self._write(room, _written(text) | {"quote": quote}, message_id)

    async def stop_generating(self, room: Room) -> None:
        draft = self._drafts.get((room.channel, room.thread), {})
        if not draft.get("can_stop"):
            raise LookupError("no draft shows a stop button")
        del self._drafts[room.channel, room.thread]
        stopped = {"chat": self._chat(room.channel), "draft_id": int(draft["draft_id"])}
        if room.thread:
            stopped["message_thread_id"] = int(room.thread)
        self._enqueue(f"stop-{self._instant()}", "stopped_message_generation", stopped)

    async def redeliver(self, message_id: str) -> None:
        self._acknowledged.discard(message_id)
        self._unconfirmed.add(message_id)
        self._repeats.add(message_id)  # offered once more, even to a poll whose offset is past it
        self.changed()

    def _nth_user_id(self, number: int) -> str:
        return str(5_000_000_000 + number)  # real ids have outgrown 32 bits

    def _direct_channel(self, user_id: str) -> str:
        return user_id

    def _person(self, name: str, bot: bool = False) -> Json:
        user_id = int(self.user_id(name))
        return {"id": user_id, "is_bot": bot, "first_name": name.title(), "username": name}

    async def _say(self, room: Room, said: Utterance) -> str:
        """Each file is a message of its own. The first has the text, and gives the id."""
        bodies = [self._media(name, data) for name, data in said.files.items()] or [{}]
        bodies[0] |= _written(said.text, said.mention, "caption" if said.files else "text")
        common = {"from": self._person(said.user, said.bot), "date": said.microseconds // 10**6}
        if len(bodies) > 1:
            common["media_group_id"] = str(said.microseconds)
        replied = said.reply_to.id if isinstance(said.reply_to, Post) else said.reply_to
        first, *_ = (self._write(room, body | common, replied) for body in bodies)
        return first

    def _write(self, room: Room, body: Json, replied: str | None = None) -> str:
        author = self._person(room.user)
        message = self._store(room.channel, room.thread, author, int(time.time()), replied)
        message |= body
        self._enqueue(str(message["message_id"]), "message", message)
        return str(message["message_id"])

    def _media(self, name: str, data: bytes) -> Json:
        """Only a document or a video keeps its name."""
        file, media_type = self._keep(data), mimetypes.guess_type(name)[0]
        size = {"width": 1280, "height": 720}
        match kind := MEDIA_KINDS.get(PurePosixPath(name).suffix, "document"):
            case "photo":
                return {kind: [self._keep(b"thumbnail") | {"width": 90, "height": 51}, file | size]}
            case "sticker":
                still = {"type": "regular", "is_animated": False, "is_video": False, "emoji": "👍"}
                return {kind: file | size | still}
            case "voice":
                return {kind: file | {"duration": 1, "mime_type": "audio/ogg"}}
            case "video":
                file |= size | {"duration": 1}
        return {
            kind: file | {"file_name": name} | ({"mime_type": media_type} if media_type else {})
        }

    def _keep(self, data: bytes) -> Json:
        file_id = f"file-{len(self._files)}"
        self._files[file_id] = data
        return {"file_id": file_id, "file_unique_id": f"unique-{file_id}", "file_size": len(data)}

    async def _press(self, press: Press) -> None:
        query = {
            "id": press.id,
            "from": self._person(press.user),
            "message": dict(self._messages[press.post.id]),
            "chat_instance": press.post.channel,
            "data": press.post.offered[press.label],
        }
        self._enqueue(press.id, "callback_query", query)

    def _enqueue(self, key: str, kind: str, payload: Json) -> None:
        if not self._allowed_updates or kind in self._allowed_updates:
            self._updates[key] = {"update_id": next(self._update_ids), kind: dict(payload)}
            self._unconfirmed.add(key)
            self.changed()

    def _store(
        self, chat: str, topic: str | None, author: Json, date: int, replied: str | None = None
    ) -> Json:
        message_id = next(self._message_ids)
        message = {"message_id": message_id, "from": author, "chat": self._chat(chat), "date": date}
        if topic:
            message |= {"message_thread_id": int(topic), "is_topic_message": True}
        elif replied and chat == self.shared_channel:
            message["message_thread_id"] = int(replied)  # a chain of replies, which is no topic
        if parent := replied or topic:  # in a topic, all else replies to the topic's creation
            quoted = self._messages[parent].items()
            message["reply_to_message"] = {k: v for k, v in quoted if k != "reply_to_message"}
        self._messages[str(message_id)] = message
        return message


def _written(text: str, mention: bool = False, field: str = "text") -> Json:
    """A text or a caption, with the entity that a person's app would add."""
    entities = []
    if command := re.match(r"/[A-Za-z0-9_]+(@\w+)?", text):
        lead = command[0] + (f"@{BOT_NAME}" if mention and not command[1] else "")
        text = lead + text[command.end() :]
        entities = [{"type": "bot_command", "offset": 0, "length": len(lead)}]
    elif mention:
        text = f"@{BOT_NAME} {text}"
        entities = [{"type": "mention", "offset": 0, "length": len(BOT_NAME) + 1}]
    body = {field: text, "entities" if field == "text" else "caption_entities": entities}
    return {name: value for name, value in body.items() if value}
