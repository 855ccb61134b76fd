"""The methods that read history, and list conversations and people."""

from decimal import Decimal

from turngate.testing.chat import BOT_NAME, Json
from turngate.testing.slack.content import refuse
from turngate.testing.slack.workspace import BOT_USER_ID, SlackWorkspace, flag

DEFAULT_PAGE = 100


class Reading(SlackWorkspace):
    page_size = 999
    """The most that one page holds, whatever `limit` asks for."""

    async def _history(self, arguments: Json) -> Json:
        """Top-level messages, newest first."""
        messages = self._readable(arguments)
        found = [m for m in reversed(messages) if "thread_ts" not in m and _in_range(m, arguments)]
        page = self._page("messages", found, arguments)
        page["messages"] = [_with_thread_summary(root, messages) for root in page["messages"]]
        return page

    async def _replies(self, arguments: Json) -> Json:
        """A thread's replies, oldest first. Its root leads every page, whatever the range."""
        messages, ts = self._readable(arguments), arguments["ts"]
        root = next((message for message in messages if message["ts"] == ts), None)
        if root is None:
            raise refuse("thread_not_found", violation=ts not in self._posts)
        found = [m for m in messages if m.get("thread_ts") == ts and _in_range(m, arguments)]
        page = self._page("messages", found, arguments)
        page["messages"].insert(0, _with_thread_summary(root, messages))
        return page

    async def _conversations(self, arguments: Json) -> Json:
        types = arguments.get("types", "public_channel").split(",")
        found: list[Json] = []
        for channel in self._messages:
            if channel == self.shared_channel and "public_channel" in types:
                found.append({"id": channel, "name": "team", "is_channel": True, "is_im": False})
            elif channel != self.shared_channel and "im" in types:
                found.append({"id": channel, "is_im": True, "user": "U" + channel[1:]})
        return self._page("channels", found, arguments)

    async def _user_info(self, arguments: Json) -> Json:
        is_bot = arguments["user"] == BOT_USER_ID
        if not (name := BOT_NAME if is_bot else self._user_name(arguments["user"])):
            raise refuse("user_not_found")
        user = {
            "id": arguments["user"],
            "team_id": self._team(arguments["user"]),
            "name": name,
            "is_bot": is_bot,
        }
        profile = {"display_name": name.title(), "real_name": name.title()}
        return {"user": user | {"real_name": name.title(), "profile": profile}}

    async def _open_direct(self, arguments: Json) -> Json:
        if not self._user_name(arguments["users"]):
            raise refuse("user_not_found", violation=False)
        return {"channel": {"id": self._direct_channel(arguments["users"])}}

    async def _group_members(self, arguments: Json) -> Json:
        if arguments["usergroup"] != self.group_id:
            raise refuse("no_such_subteam", violation=False)
        return {"users": sorted(map(self.user_id, self.group))}

    def _readable(self, arguments: Json) -> list[Json]:
        """A channel's messages, oldest first, with metadata payloads only on request."""
        readable = []
        for ts, message in sorted(self._messages[self._channel(arguments)].items()):
            if "metadata" in message and not flag(arguments, "include_all_metadata"):
                message = message | {"metadata": {"event_type": message["metadata"]["event_type"]}}
            if not (ts in self._posts and self._posts[ts].deleted):
                readable.append(message)
        return readable

    def _page(self, name: str, found: list[Json], arguments: Json) -> Json:
        """A cursor names the next item, so that new arrivals do not shift the pages."""
        keys = [f"next:{item.get('ts') or item['id']}" for item in found]
        if (cursor := arguments.get("cursor")) and cursor not in keys:
            raise refuse("invalid_cursor")
        start = keys.index(cursor) if cursor else 0
        end = start + min(int(arguments.get("limit") or DEFAULT_PAGE), self.page_size)
        more = end < len(found)
        metadata = {"next_cursor": keys[end] if more else ""}
        return {name: found[start:end], "has_more": more, "response_metadata": metadata}


def _in_range(message: Json, arguments: Json) -> bool:
    ts = Decimal(message["ts"])
    oldest, latest = (
        Decimal(arguments.get("oldest") or 0),
        Decimal(arguments.get("latest") or "inf"),
    )
    return oldest < ts < latest or (flag(arguments, "inclusive") and ts in (oldest, latest))


def _with_thread_summary(root: Json, messages: list[Json]) -> Json:
    replies = [message["ts"] for message in messages if message.get("thread_ts") == root["ts"]]
    if not replies:
        return root
    return root | {
        "thread_ts": root["ts"],
        "reply_count": len(replies),
        "latest_reply": replies[-1],
    }
