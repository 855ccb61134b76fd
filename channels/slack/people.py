"""Who people are. Events seldom give a name, so the names and teams that we learn are kept."""

import logging
from collections import OrderedDict

from channels.slack import ids
from channels.slack.api import Api, Json, Refused, checked
from turngate.chat import Address, ChatError
from turngate.principals import Principal

REMEMBERED = 4096  # people

log = logging.getLogger(__name__)


class People:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: OrderedDict[str, str] = OrderedDict()
        self._teams: OrderedDict[str, str] = OrderedDict()
        self._may_ask = True

    def person(self, user_id: str, handle: str | None = None) -> Principal:
        return Principal("slack", user_id, self._names.get(user_id) or handle or user_id)

    def author(self, message: Json) -> Principal:
        """Who wrote a message, as far as is known without a call."""
        if bot_id := message.get("bot_id"):
            name = message.get("username") or message.get("bot_profile", {}).get("name")
            return Principal("slack", bot_id, name or bot_id, "service")
        user_id = message["user"]
        if name := _profile_name(message.get("user_profile", {})):
            _remember(self._names, user_id, name)
        if team := message.get("user_team") or message.get("team"):
            _remember(self._teams, user_id, team)
        return self.person(user_id)

    def team(self, user_id: str) -> str:
        """In a Slack Connect channel, it may not be the bot's."""
        return self._teams.get(user_id, self._api.team_id)

    async def name(self, user_id: str) -> str:
        """Never fails: the id will do."""
        if user_id not in self._names and self._may_ask:
            try:
                _remember(self._names, user_id, await self._ask(user_id))
            except ChatError as error:
                log.debug("slack: cannot name %s for now: %s", user_id, error)
        return self.person(user_id).name

    async def direct(self, user_id: str) -> Address:
        opened = await checked(self._api.web.conversations_open(users=user_id))
        return ids.address(opened["channel"]["id"])

    async def is_member(self, group_id: str, user_id: str) -> bool:
        group = await checked(self._api.web.usergroups_users_list(usergroup=group_id))
        return user_id in group["users"]

    async def _ask(self, user_id: str) -> str:
        try:
            user = (await checked(self._api.web.users_info(user=user_id)))["user"]
        except Refused as error:
            if error.code == "missing_scope" and self._may_ask:
                self._may_ask = False
                log.warning("slack: people are known by their ids only (%s).", error)
            return user_id
        return _profile_name(user.get("profile", {})) or user.get("name") or user_id


def _profile_name(profile: Json) -> str | None:
    return profile.get("display_name") or profile.get("real_name")


def _remember(cache: OrderedDict[str, str], key: str, value: str) -> None:
    cache[key] = value
    cache.move_to_end(key)
    if len(cache) > REMEMBERED:
        cache.popitem(last=False)
