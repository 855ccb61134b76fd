"""Which agent serves a conversation."""

from collections.abc import Collection

from config.files import Config
from config.settings import NamedAgentSettings
from config.tables import suggest
from turngate.chat import Address


def places(channel: str, address: Address) -> list[str]:
    """The names by which a config can mean this conversation, the narrowest first."""
    return [*(f"{channel}/{one}" for one in (address.id, address.room) if one), channel]


class Routes:
    def __init__(self, config: Config, channels: Collection[str]) -> None:
        self._agents: dict[str, str] = {}
        for name, settings in config.agents.items():
            for place in settings.where if isinstance(settings, NamedAgentSettings) else ():
                key, channel = f"agents.{name}.where", place.partition("/")[0]
                if channel not in channels:
                    cause = f'there is no channel "{channel}". {suggest(channel, channels)}'
                    raise config.reader.error(key, cause)
                if (other := self._agents.setdefault(place, name)) != name:
                    raise config.reader.error(key, f'"{place}" already goes to agents.{other}.')

    def agent(self, channel: str, address: Address) -> str:
        return next(
            (self._agents[one] for one in places(channel, address) if one in self._agents), ""
        )
