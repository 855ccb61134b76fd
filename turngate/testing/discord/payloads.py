"""The shapes of Discord's objects, and the ids that never change."""

from datetime import UTC, datetime

from turngate.testing.chat import BOT_NAME, Json

EPOCH_MILLISECONDS = 1_420_070_400_000

BOT_ID = "900000000000000001"  # also the application's id
GUILD_ID = "900000000000000002"
CHANNEL_ID = "900000000000000003"
BOT_ROLE_ID = "900000000000000004"
TEAM_ROLE_ID = "900000000000000009"
VIEW_CHANNEL = 1 << 10
# To see, write, attach, read history, and open and write in threads.
PERMISSIONS = str(VIEW_CHANNEL | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 35 | 1 << 38)
OBFUSCATED = 1 << 17  # a channel flag

TEXT_CHANNEL, DIRECT_CHANNEL, PUBLIC_THREAD = 0, 1, 11
DEFAULT_MESSAGE, REPLY, THREAD_STARTER = 0, 19, 21
COMMAND, COMPONENT = 2, 3  # interaction types
STRING_OPTION = 3


def snowflake(microseconds: int) -> str:
    milliseconds, increment = divmod(microseconds, 1000)
    return str((milliseconds - EPOCH_MILLISECONDS) << 22 | increment)


def created_at(id: str) -> str:
    return datetime.fromtimestamp(((int(id) >> 22) + EPOCH_MILLISECONDS) / 1000, UTC).isoformat()


def user(id: str, name: str, bot: bool = False) -> Json:
    names = {"username": name, "global_name": name.title(), "discriminator": "0"}
    return {"id": id, "avatar": None, **names} | ({"bot": True} if bot else {})


BOT = user(BOT_ID, BOT_NAME, bot=True)


def member(user_id: str) -> Json:
    roles = [BOT_ROLE_ID] if user_id == BOT_ID else []
    joined = created_at(GUILD_ID)
    return {"roles": roles, "joined_at": joined, "flags": 0, "deaf": False, "mute": False}


def text_channel() -> Json:
    place = {"guild_id": GUILD_ID, "position": 0, "permission_overwrites": []}
    return {"id": CHANNEL_ID, "type": TEXT_CHANNEL, "name": "team", **place}


def closed_channel(id: str, obfuscated: bool) -> Json:
    denial = {"id": GUILD_ID, "type": 0, "allow": "0", "deny": str(VIEW_CHANNEL)}
    if obfuscated:
        return text_channel() | {"id": id, "name": "___hidden___", "flags": OBFUSCATED}
    return text_channel() | {"id": id, "name": "private", "permission_overwrites": [denial]}


def thread(id: str, name: str, owner_id: str, now: str) -> Json:
    return {
        "id": id,
        "type": PUBLIC_THREAD,
        "guild_id": GUILD_ID,
        "parent_id": CHANNEL_ID,
        "owner_id": owner_id,
        "name": name,
        "message_count": 0,
        "member_count": 1,
        "thread_metadata": {
            "archived": False,
            "locked": False,
            "auto_archive_duration": 1440,
            "archive_timestamp": created_at(now),
        },
    }


def guild(channels: list[Json]) -> Json:
    everyone = {"id": GUILD_ID, "name": "@everyone", "permissions": PERMISSIONS, "position": 0}
    managed = {"id": BOT_ROLE_ID, "name": BOT_NAME, "managed": True, "tags": {"bot_id": BOT_ID}}
    team = {"id": TEAM_ROLE_ID, "name": "team", "position": 2}
    return {
        "id": GUILD_ID,
        "name": "Simulated",
        "unavailable": False,
        "member_count": 1,
        "members": [member(BOT_ID) | {"user": BOT}],
        "roles": [everyone, everyone | managed | {"position": 1}, everyone | team],
        "channels": [channel for channel in channels if channel["type"] == TEXT_CHANNEL],
        "threads": [c for c in channels if c["type"] == PUBLIC_THREAD and not is_archived(c)],
    }


def is_archived(channel: Json) -> bool:
    return bool(channel.get("thread_metadata", {}).get("archived"))


def message(id: str, channel_id: str, author: Json, content: str) -> Json:
    return {
        "id": id,
        "channel_id": channel_id,
        "type": DEFAULT_MESSAGE,
        "author": author,
        "content": content,
        "timestamp": created_at(id),
        "edited_timestamp": None,
        "mentions": [],
        "mention_roles": [],
        "mention_everyone": False,
        "attachments": [],
        "embeds": [],
        "components": [],
        "flags": 0,
        "pinned": False,
        "tts": False,
    }


def forward_of(original: Json) -> Json:
    """The fields that make a message a forward. They do not say who wrote the original."""
    reference = {"type": 1, "message_id": original["id"], "channel_id": original["channel_id"]}
    kept = ("type", "content", "embeds", "attachments", "timestamp", "edited_timestamp", "flags")
    snapshot = {"message": {name: original[name] for name in kept}}
    return {"message_reference": reference, "message_snapshots": [snapshot]}


def reply_to(parent: Json) -> Json:
    """The fields that make a message a reply."""
    reference = {"type": 0, "message_id": parent["id"], "channel_id": parent["channel_id"]}
    quoted = {name: value for name, value in parent.items() if name != "referenced_message"}
    return {"type": REPLY, "message_reference": reference, "referenced_message": quoted}
