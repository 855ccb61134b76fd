"""An HTTP server for strangers. Each connection gets one request, bounded in size and in time."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from turngate.blocks import SetupError
from turngate.stores import StoreError
from turngate.webhooks import MALFORMED, UNAVAILABLE, WebRequest, WebResponse

Endpoint = Callable[[WebRequest], Awaitable[WebResponse]]
Router = Callable[[str, str], Endpoint | None]  # from a method and a path

HOST = "127.0.0.1"
MAX_BODY_BYTES = 2**20
MAX_CONNECTIONS = 256
HEADER_SECONDS = 10.0
BODY_SECONDS = 10.0
SHUTDOWN_SECONDS = 1

NOT_FOUND = WebResponse(404, "Not found.")
TOO_SLOW = WebResponse(408, "Too slow.")
TOO_LARGE = WebResponse(413, "Too large.")
FAILED = WebResponse(500, "Failed.")

log = logging.getLogger(__name__)
library_log = logging.Logger("aiohttp", logging.CRITICAL)  # strangers could flood the log


@asynccontextmanager
async def listening(port: int, router: Router) -> AsyncIterator[str]:
    """Yields the local URL."""
    runner = web.ServerRunner(_Server(router), shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise SetupError(
                f"The port {port} cannot be opened for webhooks: {cause}. Change `port` under"
                " [tunnel]."
            ) from None
        host, port = runner.addresses[0]
        yield f"http://{host}:{port}"
    finally:
        await runner.cleanup()


class _Server(web.Server):
    """aiohttp's own would wait for ever for a request's headers."""

    def __init__(self, router: Router) -> None:
        super().__init__(self._serve, access_log=None, logger=library_log, auto_decompress=False)
        self._router = router
        self._deadlines: dict[web.RequestHandler, asyncio.TimerHandle] = {}

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        patience = HEADER_SECONDS if len(self._deadlines) < MAX_CONNECTIONS else 0
        self._deadlines[handler] = asyncio.get_running_loop().call_later(patience, transport.abort)

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        super().connection_lost(handler, exc)
        if deadline := self._deadlines.pop(handler, None):
            deadline.cancel()

    async def _serve(self, request: web.BaseRequest) -> web.Response:
        if deadline := self._deadlines.get(request.protocol):
            deadline.cancel()
        answer = await self._answer(request)
        response = web.Response(
            status=answer.status,
            text=answer.text,
            content_type=answer.media_type,
            headers={"Server": "turngate", "X-Content-Type-Options": "nosniff"},
        )
        if answer.retry_after is not None:
            response.headers["Retry-After"] = str(answer.retry_after)
        response.force_close()
        return response

    async def _answer(self, request: web.BaseRequest) -> WebResponse:
        if not (endpoint := self._router(request.method, request.path)):
            return NOT_FOUND
        if isinstance(body := await _read(request), WebResponse):
            return body
        try:
            return await endpoint(WebRequest(request.headers, body))
        except StoreError as error:
            log.warning("A webhook could not be stored, and was refused: %s", error)
            return UNAVAILABLE
        except Exception:
            log.exception("A webhook could not be handled")
            return FAILED


async def _read(request: web.BaseRequest) -> bytes | WebResponse:
    """The body, or the refusal of it."""
    if (request.content_length or 0) > MAX_BODY_BYTES:
        return TOO_LARGE
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            waits = request.headers.get("Expect", "").lower() == "100-continue"
            if waits and request.version == HttpVersion11 and request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    return TOO_LARGE
    except TimeoutError:
        return TOO_SLOW
    except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
        return MALFORMED
    return bytes(body)
