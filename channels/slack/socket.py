"""One Socket Mode connection. Bolt acknowledges an envelope only after we have stored it."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from channels.slack.api import Json

PING_SECONDS = 10
CHECK_SECONDS = 0.5
CONNECT_SECONDS = 20
ANY = re.compile("")

Listener = Callable[[Json], Awaitable[None]]

library_log = logging.getLogger("slack_bolt")


def bolt_app(web: AsyncWebClient, me: Json, on_event: Listener, on_press: Listener) -> AsyncApp:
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
        client=AsyncWebClient(base_url=web.base_url, session=web.session),
        authorize=authorize,
        process_before_response=True,
        request_verification_enabled=False,  # nothing but our own socket feeds it
    )

    @app.event(ANY)
    async def event_received(event: Json) -> None:
        await on_event(event)

    @app.action(ANY)
    async def button_pressed(body: Json, ack: AsyncAck) -> None:
        await on_press(body)
        await ack()

    return app


async def stay_connected(
    app: AsyncApp, url: str, token: str, connected: Callable[[], None]
) -> None:
    """Returns when the socket is lost. The gateway reconnects, and reads what was missed."""
    handler = AsyncSocketModeHandler(app, token, ping_interval=PING_SECONDS)
    client = handler.client
    client.wss_uri = url
    client.default_auto_reconnect_enabled = False
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            await client.connect()  # type: ignore[no-untyped-call]
        connected()
        while await client.is_connected():  # noqa: ASYNC110  (the library offers no event)
            await asyncio.sleep(CHECK_SECONDS)
    finally:
        await client.close()  # type: ignore[no-untyped-call]
