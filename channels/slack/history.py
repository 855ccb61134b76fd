"""Reading the past: our own posts that are in doubt, and what others said."""

import asyncio
from collections.abc import Collection, Sequence

from channels.slack import ids, text
from channels.slack.api import Api, Json, paged
from channels.slack.events import Events, is_spoken
from channels.slack.people import People
from turngate.chat import Address, Inbound, Remark

METADATA_TYPE = "turngate_post"
ROOM_TYPES = "im,mpim,private_channel,public_channel"
MAX_REMARKS = 50


def metadata(tag: str) -> Json:
    """What a post must carry for `find` to know it."""
    return {"event_type": METADATA_TYPE, "event_payload": {"tag": tag}}


class History:
    def __init__(self, api: Api, events: Events, people: People) -> None:
        self._api, self._events, self._people = api, events, people

    async def find(self, address: Address, tag: str, previous: str, since: float) -> str | None:
        """A stream cannot be tagged. It is any message of ours that is neither post nor file."""
        messages = await self._read(address, max(since, float(ids.ts(previous) or 0)))
        ours = [message for message in messages if message.get("user") == self._api.user_id]
        for message in ours:
            if message.get("metadata", {}).get("event_payload", {}).get("tag") == tag:
                return str(message["ts"])
        if ids.thread(address):
            for message in ours:
                if is_spoken(message) and not message.keys() & {"metadata", "files"}:
                    return f"{ids.STREAM}{message['ts']}"
        return None

    async def rooms(self, since: float, people: Collection[str]) -> Sequence[Address]:
        """Slack does not say when a room was last used. Strangers' direct chats are left out."""
        joined = await paged(
            self._api.web.users_conversations, "channels", types=ROOM_TYPES, exclude_archived=True
        )
        wanted = (room for room in joined if not room.get("is_im") or room.get("user") in people)
        return [ids.address(room["id"]) for room in wanted]

    async def missed(self, address: Address, since: float) -> Sequence[Inbound]:
        channel, messages = ids.channel(address), await self._read(address, since)
        if not ids.thread(address):  # a channel's history leaves out the replies in its threads
            for root in [message for message in messages if message.get("reply_count")]:
                messages += await self._read(ids.address(channel, root["ts"]), since)
        found = (self._events.message(message, channel) for message in _in_order(messages))
        return [one for one in found if one and one.sender.kind == "person"]

    async def remarks(self, address: Address, since: float, before: str) -> Sequence[Remark]:
        if not (root := ids.thread(address)):
            return ()
        said = [
            message
            for message in await self._read(address, since, before)
            if is_spoken(message)
            and (message.get("user") != self._api.user_id or message["ts"] == root)
        ]
        opening = [message for message in said[:1] if message["ts"] == root]
        said = opening + said[len(opening) :][len(opening) - MAX_REMARKS :]
        authors = map(self._people.author, said)
        await asyncio.gather(*map(self._people.name, {a.id for a in authors if a.kind == "person"}))
        return [Remark(self._people.author(message).name, text.shown(message)) for message in said]

    async def _read(self, address: Address, since: float, before: str = "") -> list[Json]:
        """Oldest first. Slack adds a thread's root to every page, in the range or not."""
        web, latest = self._api.web, before if ids.is_message(before) else None
        where = {
            "channel": ids.channel(address),
            "oldest": f"{since:.6f}",
            "latest": latest,
            "include_all_metadata": True,
        }
        if thread := ids.thread(address):
            messages = await paged(web.conversations_replies, "messages", ts=thread, **where)
        else:
            messages = await paged(web.conversations_history, "messages", **where)
        return _in_order([m for m in messages if since < float(m["ts"]) < float(latest or "inf")])


def _in_order(messages: list[Json]) -> list[Json]:
    unique = {message["ts"]: message for message in messages}
    return [unique[ts] for ts in sorted(unique, key=float)]
