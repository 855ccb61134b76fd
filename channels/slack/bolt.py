"""Bolt sorts Slack's payloads into events, presses and commands, whichever way they came."""

import logging
import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.web.async_client import AsyncWebClient

from channels.slack.api import Api, Json

ANY = re.compile("")

Listener = Callable[[Json], Awaitable[None]]

library_log = logging.getLogger("slack_bolt")


def bolt_app(
    api: Api, me: Json, on_event: Listener, on_press: Listener, on_command: Listener
) -> AsyncApp:
    identity = AuthorizeResult(
        enterprise_id=me.get("enterprise_id"),
        team_id=me["team_id"],
        bot_id=me["bot_id"],
        bot_user_id=me["user_id"],
    )

    async def authorize() -> AuthorizeResult:
        """Bolt's own asks Slack, and on an error acknowledges the event without handling it."""
        return identity

    app = AsyncApp(
        name="turngate",
        logger=library_log,
        client=AsyncWebClient(base_url=api.url, session=api.http),
        authorize=authorize,
        process_before_response=True,
        request_verification_enabled=False,  # `dispatch` is given only what is authentic
    )

    @app.event(ANY)
    async def event_received(event: Json) -> None:
        await on_event(event)

    @app.action(ANY)
    async def button_pressed(body: Json, ack: AsyncAck) -> None:
        await on_press(body)
        await ack()

    @app.command(ANY)
    async def command_given(body: Json, ack: AsyncAck) -> None:
        await on_command(body)
        await ack()

    return app


async def dispatch(app: AsyncApp, payload: Json) -> bool:
    """Whether to acknowledge it: not if it failed, but even if no listener wants it (404)."""
    request = AsyncBoltRequest(mode="socket_mode", body=payload)  # the mode for a parsed body
    return (await app.async_dispatch(request)).status < 500
