"""The people's side of Discord: its channels, and what happens in them."""

import mimetypes
from urllib.parse import quote

from turngate.testing.chat import Json, Post, Press, Room, Utterance
from turngate.testing.discord import payloads
from turngate.testing.discord.content import MAX_UPLOAD_BYTES
from turngate.testing.discord.gateway import GUILDS, DiscordGateway
from turngate.testing.discord.payloads import BOT, BOT_ID, GUILD_ID, snowflake


class DiscordGuild(DiscordGateway):
    """One server and everyone's direct chats. `DiscordSimulator` adds the REST API."""

    def __init__(self, *, rate_limits: bool = False) -> None:
        super().__init__(rate_limits=rate_limits)
        self._closed: set[str] = set()
        self._typing: set[str] = set()
        self._files: dict[str, bytes] = {}
        self._signature = 0  # of the links that are valid now
        self._menu: dict[str, Json] = {}

    # Places

    def add_closed_channel(self, *, obfuscated: bool = False) -> None:
        """A channel that the bot may not read. Add it before the bot connects."""
        id = snowflake(self._instant())
        self._channels[id] = payloads.closed_channel(id, obfuscated)
        self._closed.add(id)

    async def archive(self, room: Room) -> None:
        await self._set_archived(self._channels[room.thread or ""], True)

    def expire_links(self) -> None:
        """Every attachment's URL stops working. Reading its message again gives a new one."""
        self._signature += 1
        for message in self._messages.values():
            for attachment in message["attachments"]:
                attachment |= self._links(attachment["id"], attachment["filename"])

    def working(self, room: Room) -> bool:
        return (room.thread if room.kind == "thread" else room.channel) in self._typing

    async def _set_archived(self, thread: Json, archived: bool) -> None:
        thread["thread_metadata"] = thread["thread_metadata"] | {"archived": archived}
        await self._broadcast("THREAD_UPDATE", thread, GUILDS)

    # What people do

    async def edit(self, message_id: str, text: str) -> None:
        message, mention = self._messages[message_id], f"<@{BOT_ID}> "
        kept = mention if message["content"].startswith(mention) else ""
        await self._amend(message, {"content": kept + text})
        self.changed()

    async def command(self, room: Room, name: str, text: str = "") -> None:
        """A thread that has no message yet is no place to type in, so its channel stands in."""
        await self.until(lambda: name in self.commands)  # the bot may still be registering it
        data: Json = {"id": self._menu[name]["id"], "name": name, "type": 1}
        if text:
            option = self._menu[name]["options"][0]["name"]
            data["options"] = [{"name": option, "type": payloads.STRING_OPTION, "value": text}]
        await self._enter(room, self._person(room.user))
        # It is timed and answered like a press, on a post that has only a place.
        nowhere = Post(id="", channel=room.channel, thread=room.thread)
        press = Press(self._press_id(), nowhere, f"/{name}", room.user)
        self._presses[press.id] = press
        await self._interact(press, {"type": payloads.COMMAND, "data": data})
        self.changed()

    async def forward(self, room: Room, text: str, *, author: str) -> str:
        """The room's person forwards what `author` wrote elsewhere."""
        id = snowflake(self._instant())
        original = payloads.message(id, self.shared_channel, self._person(author), text)
        return await self._write(room, self._person(room.user), payloads.forward_of(original))

    async def alert(self, room: Room, embed: Json) -> str:
        """A webhook posts an embed, with no text."""
        hook = self._person("alerts", bot=True)
        fields = {"webhook_id": hook["id"], "embeds": [{"type": "rich", **embed}]}
        return await self._write(room, hook, fields)

    def _nth_user_id(self, number: int) -> str:
        return str(800_000_000_000_000_000 + number)

    def _direct_channel(self, user_id: str) -> str:
        id, recipient = str(int(user_id) + 10**16), self._person(self._user_name(user_id) or "")
        channel = {"id": id, "type": payloads.DIRECT_CHANNEL, "recipients": [recipient]}
        self._channels.setdefault(id, channel)
        return id

    def _person(self, name: str, bot: bool = False) -> Json:
        return payloads.user(self.user_id(name), name, bot)

    def _press_id(self) -> str:
        return snowflake(self._instant())

    async def _say(self, room: Room, said: Utterance) -> str:
        text = f"<@{BOT_ID}> {said.text}" if said.mention else said.text
        fields: Json = {"content": text}
        fields["attachments"] = [self._attach(name, data) for name, data in said.files.items()]
        fields["mentions"] = [BOT] if f"<@{BOT_ID}>" in text else []
        if replied := said.reply_to:
            parent = self._messages[replied.id if isinstance(replied, Post) else replied]
            fields |= payloads.reply_to(parent)
            if parent["author"] not in fields["mentions"]:  # a reply pings, by default
                fields["mentions"].append(parent["author"])
        if f"<@&{payloads.BOT_ROLE_ID}>" in text:
            fields["mention_roles"] = [payloads.BOT_ROLE_ID]
        fields["mention_everyone"] = "@everyone" in text or "@here" in text
        author = self._person(said.user, said.bot)
        return await self._write(room, author, fields, said.microseconds)

    async def _write(self, room: Room, author: Json, fields: Json, microseconds: int = 0) -> str:
        await self._enter(room, author)
        id = snowflake(microseconds or self._instant())
        message = payloads.message(id, room.thread or room.channel, author, "") | fields
        if room.kind == "thread" and room.thread is None:
            room.thread = id  # a thread takes the id of the message that it starts from
        await self._add_message(message)
        self.changed()
        return id

    async def _enter(self, room: Room, person: Json) -> None:
        if room.thread and room.thread not in self._channels:
            await self._open_thread(self._messages[room.thread], "A thread", person)

    def _attach(self, name: str, data: bytes) -> Json:
        id = snowflake(self._instant())
        self._files[id] = data
        attachment = {"id": id, "filename": name, "size": len(data), **self._links(id, name)}
        media_type = mimetypes.guess_type(name)[0]
        return attachment | ({"content_type": media_type} if media_type else {})

    def _links(self, id: str, name: str) -> Json:
        url = f"{self.url}/attachments/{id}/{quote(name, safe='')}?hm={self._signature}"
        return {"url": url, "proxy_url": url}

    async def _press(self, press: Press) -> None:
        data = {"component_type": 2, "custom_id": press.post.offered[press.label]}
        message = self._messages[press.post.id]
        await self._interact(press, {"type": payloads.COMPONENT, "data": data, "message": message})

    async def _interact(self, press: Press, fields: Json) -> None:
        if not self.connected:
            return  # Discord shows the person an error and does not try again
        channel = self._channels[press.post.thread or press.post.channel]
        user = self._person(press.user)
        interaction = fields | {
            "id": press.id,
            "version": 1,
            "application_id": BOT_ID,
            "token": f"interaction-{press.id}",
            "channel_id": channel["id"],
            "channel": channel,
            "attachment_size_limit": MAX_UPLOAD_BYTES,
        }
        if "guild_id" in channel:
            member = payloads.member(user["id"]) | {"permissions": payloads.PERMISSIONS}
            interaction |= {"guild_id": GUILD_ID, "member": member | {"user": user}}
        else:
            interaction["user"] = user
        self._await_acknowledgement(press)
        await self._broadcast("INTERACTION_CREATE", interaction)

    async def _open_thread(self, root: Json, name: str, owner: Json) -> Json:
        now = snowflake(self._instant())
        thread = self._channels[root["id"]] = payloads.thread(root["id"], name, owner["id"], now)
        starter = payloads.message(now, thread["id"], owner, "") | payloads.reply_to(root)
        root["thread"] = thread
        await self._broadcast("THREAD_CREATE", thread | {"newly_created": True}, GUILDS)
        await self._announce("MESSAGE_UPDATE", root)  # which is no edit
        await self._add_message(starter | {"type": payloads.THREAD_STARTER})
        return thread

    async def _add_message(self, message: Json, **transient: object) -> None:
        """Store and announce a message. Only the event carries the `transient` fields."""
        self._messages[message["id"]] = message
        channel = self._channels[message["channel_id"]]
        channel["last_message_id"] = max(channel.get("last_message_id", 0), message["id"], key=int)
        if payloads.is_archived(channel):
            await self._set_archived(channel, False)
        await self._announce("MESSAGE_CREATE", message | transient)

    async def _amend(self, message: Json, changes: Json) -> None:
        message |= changes | {"edited_timestamp": payloads.created_at(snowflake(self._instant()))}
        await self._announce("MESSAGE_UPDATE", message)
