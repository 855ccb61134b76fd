"""A sign of work: the agent's status in a thread, or else a reaction to the message."""

import logging
from collections.abc import Awaitable, Callable

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from channels.slack import ids
from channels.slack.api import Api, Refused, checked, tolerating
from turngate.chat import Address

EMOJI = "eyes"
NOT_AN_AGENT = {"feature_disabled", "missing_scope", "not_authorized", "unknown_method"}

log = logging.getLogger(__name__)


class Receipts:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._is_agent = self._may_react = True  # until Slack says otherwise
        self._processing: set[str] = set()  # the addresses whose status we have set

    def uses_status(self, address: Address) -> bool:
        return self._is_agent and ids.thread(address) is not None

    def status(self, address: Address) -> str:
        """What a thread's status should be, were it not for streams."""
        return "processing" if address.id in self._processing else "active"

    async def show(self, address: Address, message_id: str) -> None:
        if await self._set_status(address, "processing"):
            self._processing.add(address.id)
        else:
            await self._react(self._api.web.reactions_add, address, message_id)

    async def clear(self, address: Address, message_id: str) -> None:
        self._processing.discard(address.id)
        if not await self._set_status(address, "active"):
            await self._react(self._api.web.reactions_remove, address, message_id)

    async def release(self, address: Address) -> None:
        """A stream sets the status too, and Slack leaves it when a person stops the stream."""
        if address.id not in self._processing:
            await self._set_status(address, "active")

    async def _set_status(self, address: Address, status: str) -> bool:
        if not self.uses_status(address):
            return False
        setting = self._api.web.agents_sessions_setStatus(
            channel_id=ids.channel(address), thread_ts=ids.thread(address), status=status
        )
        try:
            await checked(setting)
        except Refused as error:
            if error.code in NOT_AN_AGENT:
                self._is_agent = False
            elif error.kind != "rejected":
                raise
            return False
        return True

    async def _react(
        self,
        method: Callable[..., Awaitable[AsyncSlackResponse]],
        address: Address,
        message_id: str,
    ) -> None:
        if not self._may_react or not ids.is_message(message_id):
            return
        try:
            with tolerating("already_reacted", "no_reaction", "message_not_found"):
                await checked(
                    method(channel=ids.channel(address), timestamp=message_id, name=EMOJI)
                )
        except Refused as error:
            if error.code != "missing_scope":
                raise
            if self._may_react:
                self._may_react = False
                log.warning("slack: messages get no reaction as a sign of work (%s).", error)
