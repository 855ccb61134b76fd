"""Slack's rate limits. A tier counts the calls to one method in a workspace, by the minute."""

from turngate.chat import Action, Budget


def _tier(scope: str, per_minute: int, burst: int) -> Budget:
    """No minute holds more than `per_minute` calls, even one that begins with a burst."""
    return Budget(scope, (per_minute - burst) / 60, burst)


STATUS = _tier("status", 50, 12)  # receipts, where they are a status rather than a reaction
BY_ACTION: dict[Action, Budget] = {
    "edit": _tier("edit", 50, 12),
    "delete": _tier("delete", 50, 12),
    "history": _tier("history", 50, 12),
    "upload": _tier("upload", 100, 20),
    "download": _tier("download", 100, 20),  # files.info's; transfers have no stated limit
    "receipt": _tier("reaction", 20, 8),  # reactions.remove is only Tier 2
    "stream": _tier("stream", 14, 6),  # with the streams already open, that makes 20 stops
    "restream": _tier("restream", 100, 20),
    "lookup": _tier("lookup", 20, 8),  # usergroups.users.list is only Tier 2
}


def posting(channel: str) -> Budget:
    """About one a second in a channel, with short bursts allowed."""
    return Budget(f"post/{channel}", 0.9, 3)
