"""Socket Mode. Bolt handles each envelope, and we acknowledge it only after it is stored.

The SDK's own client has no way to say that its socket was lost, and reconnects by itself, which
would hide the gap from the gateway. So the socket is aiohttp's.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import aiohttp
from slack_bolt.async_app import AsyncApp

from channels.slack.api import Api, Json
from channels.slack.bolt import dispatch
from turngate.tasks import Tasks

SILENCE_SECONDS = 30.0  # after which a socket that answers no ping is given up
CLOSE_SECONDS = 1  # to acknowledge what is in hand, and again to say goodbye
MAX_IN_HAND = 512  # envelopes
ROUTINE_DISCONNECTS = ("refresh_requested", "warning")


class Link:
    """One socket. Envelopes are handled side by side, and begun in the order of their arrival."""

    def __init__(
        self, socket: aiohttp.ClientWebSocketResponse, app: AsyncApp, tasks: Tasks
    ) -> None:
        self._socket, self._app, self._tasks = socket, app, tasks
        self._in_hand: set[asyncio.Task[None]] = set()
        self._ending = asyncio.Event()
        self._routine = False
        self._reader = tasks.spawn(self._read())

    @classmethod
    async def open(cls, api: Api, url: str, app: AsyncApp, tasks: Tasks) -> "Link":
        socket = await api.http.ws_connect(
            url,
            heartbeat=SILENCE_SECONDS / 1.5,  # aiohttp waits half as long again for the pong
            timeout=aiohttp.ClientWSTimeout(ws_close=CLOSE_SECONDS),
            proxy=api.web.proxy,
        )
        return cls(socket, app, tasks)

    async def ending(self) -> bool:
        """Waits for the end. True if Slack is only recycling the socket, which still works."""
        await self._ending.wait()
        return self._routine

    async def close(self) -> None:
        try:
            if self._in_hand and not self._socket.closed:
                await asyncio.wait(self._in_hand, timeout=CLOSE_SECONDS)
        finally:
            await self._socket.close()
            self._reader.cancel()

    async def _read(self) -> None:
        try:
            async for frame in self._socket:
                if frame.type is aiohttp.WSMsgType.TEXT and frame.data.startswith("{"):
                    self._take(frame.json())
                if len(self._in_hand) >= MAX_IN_HAND:
                    await asyncio.wait(self._in_hand, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._ending.set()

    def _take(self, envelope: Json) -> None:
        if envelope.get("type") == "disconnect":
            self._routine = envelope.get("reason") in ROUTINE_DISCONNECTS
            self._ending.set()
        elif "envelope_id" in envelope:
            task = self._tasks.spawn(self._handle(envelope))
            self._in_hand.add(task)
            task.add_done_callback(self._in_hand.discard)

    async def _handle(self, envelope: Json) -> None:
        if await dispatch(self._app, envelope["payload"]):
            with suppress(ConnectionError):  # it comes again, and is known by its id
                await self._socket.send_json({"envelope_id": envelope["envelope_id"]})


async def stay_connected(
    dial: Callable[[], Awaitable[Link]], connected: Callable[[], None]
) -> None:
    """Returns when the socket is lost. The gateway reconnects, and reads what was missed."""
    link = await dial()
    try:
        connected()
        while await link.ending():
            old, link = link, await dial()  # the old one is read until the new one is up
            await old.close()
            connected()
    finally:
        await link.close()
