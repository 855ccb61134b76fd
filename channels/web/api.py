"""What the page calls. A refusal is a status and one plain sentence, fit to show."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Annotated, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from channels.web import frames
from channels.web.logins import Logins
from turngate.channels import ChannelHost
from turngate.chat import Address, Inbound
from turngate.clock import Clock
from turngate.principals import Principal
from turngate.stores import StoreError

OWNER = Principal("web", "owner", "you")
ADDRESS = Address("owner", direct=True)

MAX_TEXT_CHARS = 250_000
MAX_BODY_BYTES = 4 * 2**20  # JSON may spend 12 bytes on a character
HEARTBEAT_SECONDS = 10  # static/stream.js takes a much longer silence for a dead connection

S = TypeVar("S")
T = TypeVar("T")
Id = Annotated[str, Field(pattern=r"^[!-~]{1,64}$")]

log = logging.getLogger(__name__)


class Login(BaseModel):
    code: str


class Message(BaseModel):
    id: Id
    text: str = Field(min_length=1, max_length=MAX_TEXT_CHARS)


class Press(BaseModel):
    button: Id


class Position(BaseModel):
    after: int | None = Field(default=None, ge=0)  # the last seq that the page has
    pages: int = Field(default=1, ge=1)  # of history, for a page that has none


class Api:
    def __init__(self, host: ChannelHost, logins: Logins, clock: Clock) -> None:
        self._host, self._logins, self._clock = host, logins, clock

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/login", self._login),
            web.post("/api/messages", self._private(self._send)),
            web.post("/api/presses", self._private(self._press)),
            web.get("/api/stream", self._private(self._stream), allow_head=False),
            web.get("/api/files/{digest}", self._private(self._file)),
        ]

    def _private(self, handler: Handler) -> Handler:
        async def checked(request: web.Request) -> web.StreamResponse:
            if not await self._logins.admits(_token(request)):
                raise web.HTTPUnauthorized(
                    text="Log in with the link in the gateway's terminal.",
                    headers={"WWW-Authenticate": "Bearer"},
                )
            return await handler(request)

        return checked

    async def _login(self, request: web.Request) -> web.Response:
        login = _valid(Login.model_validate_json, await request.read())
        if token := await self._logins.redeem(login.code):
            return web.json_response({"token": token})
        raise web.HTTPForbidden(text="That link has been used, or is from an earlier start.")

    async def _send(self, request: web.Request) -> web.Response:
        message = _valid(Message.model_validate_json, await request.read())
        now = self._clock.now()
        await self._host.receive(Inbound(ADDRESS, message.id, OWNER, message.text, now))
        return web.json_response({})

    async def _press(self, request: web.Request) -> web.Response:
        press = _valid(Press.model_validate_json, await request.read())
        return web.json_response({"told": await self._host.press(press.button, OWNER)})

    async def _file(self, request: web.Request) -> web.Response:
        """Never under its own media type: a file that ran in this origin could read the token."""
        data = await self._host.blob(request.match_info["digest"])
        if data is None:
            raise web.HTTPNotFound(text="The gateway does not have that file.")
        headers = {"Content-Type": "application/octet-stream", "Content-Disposition": "attachment"}
        return web.Response(body=data, headers=headers)

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        """One frame to a line, and an empty line for a heartbeat. It ends when the login does."""
        position = _valid(Position.model_validate, dict(request.query))
        session = await self._host.session(ADDRESS.id)
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        following = frames.follow(self._host, session, position.after, position.pages)
        try:
            await response.prepare(request)
            async with aclosing(following), asyncio.TaskGroup() as group:
                relay = group.create_task(_relay(following, response))
                while await self._logins.admits(_token(request)):
                    await response.write(b"\n")
                    await self._clock.sleep(HEARTBEAT_SECONDS)
                relay.cancel()
        except* ConnectionError:
            log.debug("web: a page has gone away")
        except* StoreError as errors:  # too late for a status; the page will resume where it was
            log.error("web: a stream ended: %s", errors.exceptions[0])
        return response


async def _relay(following: AsyncIterator[frames.Frame], response: web.StreamResponse) -> None:
    async for frame in following:
        await response.write(frames.encode(frame))


def _token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _valid(validate: Callable[[S], T], data: S) -> T:
    try:
        return validate(data)
    except ValidationError as error:
        problem = error.errors()[0]  # its message never quotes the value
        where = ".".join(map(str, problem["loc"])) or "body"
        raise web.HTTPBadRequest(text=f"{where}: {problem['msg']}.") from None
