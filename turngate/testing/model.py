"""A model that says what a test scripts, behind the streaming APIs of OpenAI and Anthropic.

It refuses what those APIs or the common compatible servers refuse, and any field it does not know.
"""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from functools import partial
from http.client import responses

from aiohttp import web

from turngate.messages import Usage
from turngate.testing import model_anthropic, model_openai
from turngate.testing.loopback import LoopbackServer
from turngate.testing.model_script import (
    Dialect,
    Refused,
    Reply,
    Request,
    Stream,
    require,
    require_text,
)

__all__ = ["ModelSimulator", "Reply", "Request"]

CHARS_PER_TOKEN = 4
EVENT_STREAM = {"Content-Type": "text/event-stream; charset=utf-8"}


def echo(request: Request) -> Reply:
    heard = (text for role, text in reversed(request.messages) if role != "assistant")
    return Reply(f"echo: {next(heard, '')}")


class ModelSimulator(LoopbackServer):
    def __init__(self) -> None:
        super().__init__()
        self.api_key = "sk-simulated-0123456789abcdef"
        self.requests: list[Request] = []
        """Each accepted request. A refused one goes to `violations`, and uses up no reply."""
        self.respond: Callable[[Request], Reply] = echo
        """Answers when nothing is scripted."""
        self.takes_files = True
        """If not, it refuses them as a text-only model does, which is no violation."""
        self.declined: list[Request] = []
        """Each request that was refused for that reason."""
        self._script: deque[Reply] = deque()

    def settings(self, provider: str) -> dict[str, str]:
        """The `[providers.NAME]` table that points a provider here."""
        prefix = {"openai": "/v1", "anthropic": ""}[provider]
        return {"base_url": self.url + prefix, "api_key": self.api_key}

    def script(self, *replies: Reply) -> None:
        self._script.extend(replies)

    def routes(self, app: web.Application) -> None:
        app.router.add_post("/v1/chat/completions", partial(self._serve, model_openai))
        app.router.add_post("/v1/messages", partial(self._serve, model_anthropic))

    def summary(self) -> str:
        latest = [request.messages[-1:] for request in self.requests[-5:]]
        return f"{len(self.requests)} requests, ending in {latest}; {super().summary()}"

    async def _serve(self, dialect: Dialect, http: web.Request) -> web.StreamResponse:
        raw = await http.read()
        try:
            request = self._read(dialect, http, raw)
        except Refused as refusal:
            self.violations.append(f"{http.path}: {refusal}")
            return _failure(dialect, Reply(status=refusal.status, message=str(refusal)))
        else:
            if request.files and not self.takes_files:
                self.declined.append(request)
                return _failure(dialect, Reply(status=400, message="This model takes only text."))
            self.requests.append(request)
        finally:
            self.changed()
        reply = self._script.popleft() if self._script else self.respond(request)
        if reply.status != 200:
            if reply.gate:
                await reply.gate.wait()
            return _failure(dialect, reply)
        written = reply.reasoning + reply.text + "".join(map("".join, reply.written_calls()))
        usage = reply.usage or Usage(_tokens(raw), _tokens(written))
        return await _send(http, reply, dialect.stream(request, reply, usage, len(self.requests)))

    def _read(self, dialect: Dialect, http: web.Request, raw: bytes) -> Request:
        require(http.content_type == "application/json", "the body must be application/json")
        try:
            request = dialect.read(http.headers, json.loads(raw), self.api_key)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise Refused(f"malformed request: {error!r}") from error
        require_text(request.model)
        require(request.body["stream"] is True, "the simulator only streams")
        return request


def _tokens(text: str | bytes) -> int:
    return len(text) // CHARS_PER_TOKEN + 1


def _failure(dialect: Dialect, reply: Reply) -> web.Response:
    body = dialect.error(reply.status, reply.message or responses.get(reply.status, "Overloaded"))
    headers = {} if reply.retry_after is None else {"Retry-After": f"{reply.retry_after:g}"}
    return web.json_response(body, status=reply.status, headers=headers)


async def _send(http: web.Request, reply: Reply, stream: Stream) -> web.StreamResponse:
    chunks = [stream.head + stream.chunks[0], *stream.chunks[1:]]
    if len(chunks) == 1 and not reply.gate:
        return web.Response(body=(chunks[0] + stream.tail).encode(), headers=EVENT_STREAM)
    if reply.cut:
        chunks = chunks[: len(chunks) // 2]
    response = web.StreamResponse(headers=EVENT_STREAM)
    await response.prepare(http)
    for sent, chunk in enumerate(chunks):
        if reply.gate and sent == reply.gate_after:
            await reply.gate.wait()
        if sent:
            await asyncio.sleep(reply.pace)
        await response.write(chunk.encode())
    if reply.gate:  # still shut only if it stands after the last chunk
        await reply.gate.wait()
    if not reply.cut:
        await response.write_eof(stream.tail.encode())
    elif http.transport:
        http.transport.close()
    return response
