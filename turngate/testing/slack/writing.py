"""The methods that post, change and delete messages."""

from turngate.testing.chat import Content, Json, Post
from turngate.testing.slack.content import MAX_POSTED_TEXT, MAX_UPDATED_TEXT, read_content, refuse
from turngate.testing.slack.sockets import APP_ID
from turngate.testing.slack.workspace import (
    BOT_ID,
    BOT_USER_ID,
    TEAM_ID,
    SlackWorkspace,
    flag,
    timestamp,
)


class Writing(SlackWorkspace):
    async def _post(self, arguments: Json) -> Json:
        if self._user_name(arguments["channel"]):  # a user id stands for their direct chat
            arguments["channel"] = self._direct_channel(arguments["channel"])
        channel, root = self._destination(arguments)
        content = read_content(arguments, MAX_POSTED_TEXT, self._user_name)
        content.previews_links = flag(arguments, "unfurl_links", True) or flag(
            arguments, "unfurl_media", True
        )
        ts = timestamp(self._instant())
        message = await self._add(channel, root, ts, self._body(ts, arguments), content, arguments)
        return {"channel": channel, "ts": ts, "message": message}

    async def _add(
        self, channel: str, root: str | None, ts: str, body: Json, shown: Content, raw: Json
    ) -> Json:
        message: Json = {"type": "message", "ts": ts, "team": TEAM_ID, "user": BOT_USER_ID}
        message |= {"bot_id": BOT_ID, "app_id": APP_ID} | body
        if root:
            message["thread_ts"] = root
        self._messages[channel][ts] = message
        self._record(ts, channel, root, shown, raw)
        await self._publish(channel, message)
        return message

    async def _update(self, arguments: Json) -> Json:
        post = self._settled_post(arguments, "cant_update_message")
        content = read_content(arguments, MAX_UPDATED_TEXT, self._user_name)
        content.previews_links = post.previews_links
        before, now = self._messages[post.channel][post.id], timestamp(self._instant())
        message = {name: value for name, value in before.items() if name != "blocks"}
        message |= self._body(post.id, arguments) | {"edited": {"user": BOT_USER_ID, "ts": now}}
        post.show(content, arguments)
        post.edits += 1
        await self._change_message(post.channel, message)
        return {"channel": post.channel, "ts": post.id, "text": message["text"], "message": message}

    async def _delete(self, arguments: Json) -> Json:
        post = self._settled_post(arguments, "cant_delete_message")
        post.deleted = True
        event = self._change_event("message_deleted", self._messages[post.channel][post.id])
        await self._publish(post.channel, event | {"deleted_ts": post.id})
        return {"channel": post.channel, "ts": post.id}

    async def _whisper(self, arguments: Json) -> Json:
        self._destination(arguments)
        if not self._user_name(arguments["user"]):
            raise refuse("user_not_in_channel")
        content = read_content(arguments, MAX_POSTED_TEXT, self._user_name)
        self.whispers.append((arguments["user"], content.text))
        return {"message_ts": timestamp(self._instant())}

    def _body(self, ts: str, arguments: Json) -> Json:
        """The message's own fields. Its buttons are remembered, so that they can be pressed."""
        for position, block in enumerate(arguments.get("blocks") or []):
            for button in block["elements"] if block["type"] == "actions" else []:
                ids = {"block_id": block.get("block_id", f"b{position}"), "action_id": "generated"}
                self._actions[ts, button["text"]["text"]] = ids | button
        given = [name for name in ("text", "blocks", "metadata") if arguments.get(name)]
        return {"text": ""} | {name: arguments[name] for name in given}

    def _own_post(self, arguments: Json, not_ours: str) -> Post:
        if arguments["ts"] not in self._messages[self._channel(arguments)]:
            raise refuse("message_not_found")
        if (post := self._posts.get(arguments["ts"])) is None:
            raise refuse(not_ours)
        if post.deleted:
            raise refuse("message_not_found", violation=False)
        return post

    def _settled_post(self, arguments: Json, not_ours: str) -> Post:
        """A bot that has restarted cannot know that a stream is still open, so is not to blame."""
        post = self._own_post(arguments, not_ours)
        if self._messages[post.channel][post.id].get("streaming_state") == "in_progress":
            raise refuse("streaming_state_conflict", violation=False)
        return post
