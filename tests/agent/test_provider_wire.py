"""The providers against servers that are merely compatible, or broken, or not a model at all."""

import asyncio
import json
import time
from base64 import b64encode
from email.utils import formatdate
from itertools import pairwise

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from agent.providers import anthropic, openai
from agent.providers.draft import MAX_PARTS, MAX_REPLY_CHARS
from agent.providers.failures import retry_after
from agent.providers.sse import MAX_EVENT_BYTES, EventParser
from turngate.messages import Usage, UserMessage
from turngate.providers import ModelRequest, ProviderError
from turngate.testing.loopback import LoopbackServer

HELLO = UserMessage("hello")
SSE = {"Content-Type": "text/event-stream"}


def event(**fields):
    return f"data: {json.dumps(fields)}\n\n"


class OpenAI:
    block = openai.BLOCK
    end = "data: [DONE]\n\n"
    stop = event(choices=[{"finish_reason": "stop"}])
    ping = event(choices=[{"delta": {"content": ""}}])

    def delta(**fields):
        return event(choices=[{"delta": fields}])

    def text(text):
        return OpenAI.delta(content=text)

    def call(index, arguments):
        return OpenAI.delta(tool_calls=[piece(arguments, "a", index=index)])


class Anthropic:
    block = anthropic.BLOCK
    end = event(type="message_stop")
    stop = event(type="message_delta", delta={"stop_reason": "end_turn"})
    ping = event(type="ping")

    def start(index, **block):
        return event(type="content_block_start", index=index, content_block=block)

    def text(text):
        return event(
            type="content_block_delta", index=0, delta={"type": "text_delta", "text": text}
        )

    def call(index, arguments):
        delta = {"type": "input_json_delta", "partial_json": arguments}
        start = Anthropic.start(index, type="tool_use", name="a", input={})
        return start + event(type="content_block_delta", index=index, delta=delta)


def piece(arguments, name=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


class Server(LoopbackServer):
    """Answers any request with `body`, then stays on the line for as long as `then` takes."""

    def __init__(self, dialect):
        super().__init__()
        self.dialect, self.provider = dialect, None
        self.status, self.headers, self.body = 200, SSE, dialect.text("hi") + dialect.end
        self.then = None
        self.requests, self.bodies, self.peers, self.deltas = [], [], [], []
        self.ended = 0

    def routes(self, app):
        app.router.add_route("*", "/{path:.*}", self.serve)

    async def serve(self, request):
        self.requests.append(request)
        self.bodies.append(await request.json())
        self.peers.append(request.transport.get_extra_info("peername"))
        self.changed()
        response = web.StreamResponse(status=self.status, headers=self.headers)
        try:
            await response.prepare(request)
            await response.write(self.body.encode())
            if self.then:
                await self.then(response)
            await response.write_eof()
        finally:
            self.ended += 1
            self.changed()
        return response

    async def ask(self, messages=(HELLO,), **settings):
        block = self.dialect.block
        settings = block.settings(**{"base_url": self.url} | settings)
        self.provider = self.provider or block.create(settings)
        request = ModelRequest("sim", "", messages, [])
        return await self.provider.complete(request, lambda _, text: self.deltas.append(text))

    async def failure(self, **settings):
        with pytest.raises(ProviderError) as caught:
            await self.ask(**settings)
        return caught.value


only_openai = pytest.mark.parametrize("dialect", [OpenAI])
only_anthropic = pytest.mark.parametrize("dialect", [Anthropic])


@pytest.fixture(params=[OpenAI, Anthropic])
def dialect(request):
    return request.param


@pytest.fixture
async def server(dialect):
    async with Server(dialect) as server:
        yield server
        await server.provider.close()


async def test_a_local_server_needs_no_key_and_gets_no_cookies(server):
    server.headers = SSE | {"Set-Cookie": "a=b"}
    await server.ask()
    await server.ask()
    assert not any(
        h in server.requests[1].headers for h in ("Authorization", "x-api-key", "Cookie")
    )
    assert server.peers[0] == server.peers[1]


async def test_the_reply_does_not_wait_for_the_body_to_end_yet_its_connection_is_reused(server):
    gate = asyncio.Event()
    server.then = lambda _: gate.wait()
    await server.ask()
    gate.set()
    await server.until(lambda: server.ended)
    async with Server(server.dialect) as other:  # a round trip, in which the body's end is read
        await other.ask()
        await other.provider.close()
    await server.ask()
    assert server.peers[0] == server.peers[1]


async def test_closing_hangs_up_on_a_body_that_never_ends(server):
    server.then = lambda _: asyncio.Event().wait()
    await server.ask()
    await server.provider.close()
    await server.until(lambda: server.ended)


async def test_cancelling_hangs_up(server):
    server.body, server.then = server.dialect.text("hi"), lambda _: asyncio.Event().wait()
    task = asyncio.create_task(server.ask())
    await server.until(lambda: server.requests)
    task.cancel()
    await server.until(lambda: server.ended)
    assert task.cancelled()


async def test_keep_alives_do_not_hide_a_stall(server, dialect):
    async def ping(response):
        while True:
            await response.write(f": alive\n\n{dialect.ping}".encode())
            await asyncio.sleep(0)

    server.body, server.then = dialect.text("hi"), ping
    assert "said nothing" in str(await server.failure(stall_timeout=0.03))


async def test_content_puts_off_the_deadline(server, dialect, monkeypatch):
    loop = asyncio.get_running_loop()
    now = loop.time

    async def dawdle(response):
        for step in range(1, 4):
            while len(server.deltas) < step:
                await response.write(dialect.ping.encode())
                await asyncio.sleep(0)
            monkeypatch.setattr(loop, "time", lambda step=step: now() + 60 * step)
            await response.write(dialect.text("a").encode())
        await response.write(dialect.end.encode())

    server.body, server.then = dialect.text("a"), dawdle
    assert (await server.ask(stall_timeout=100)).message.text == "aaaa"


async def test_a_stream_that_ends_early_is_transient(server, dialect):
    server.body = dialect.text("hi")
    assert (await server.failure()).kind == "transient"


async def test_a_stop_reason_completes_a_stream_without_a_last_event(server, dialect):
    server.body = dialect.text("hi") + dialect.stop
    assert (await server.ask()).message.text == "hi"


async def test_unknown_events_and_whatever_follows_the_last_are_ignored(server, dialect):
    server.body = event(type="novel") + dialect.text("hi") + dialect.end + "data: {\n\n"
    assert (await server.ask()).message.text == "hi"


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"type": "overloaded_error", "message": "oh no"}, "transient"),
        ({"type": "invalid_request_error", "message": "oh no"}, "request"),
        ({"code": "insufficient_quota", "message": "oh no"}, "setup"),
        ({"code": 402, "message": "oh no"}, "setup"),
        ("oh no", "transient"),
    ],
)
async def test_an_error_inside_the_stream_is_raised(server, dialect, error, kind):
    server.body = dialect.text("hi") + event(type="error", error=error) + dialect.end
    failure = await server.failure()
    assert failure.kind == kind
    assert str(failure).endswith("`oh no`")


@pytest.mark.parametrize("data", ["{", "[]", "null", "[" * 100_000], ids=lambda data: data[:4])
async def test_an_unreadable_event_is_transient(server, dialect, data):
    server.body = f"data: {data}\n\n{dialect.end}"
    assert (await server.failure()).kind == "transient"


async def test_text_of_the_wrong_type_is_transient(server, dialect):
    server.body = dialect.text(["hi"]) + dialect.end
    assert (await server.failure()).kind == "transient"


async def test_split_surrogates_are_joined_and_lone_ones_replaced(server, dialect):
    server.body = "".join(map(dialect.text, ["a\ud83d", "\ude00", "\ud83db\ude00", "\ud83d"]))
    server.body += dialect.call(1, '"\ud800"') + dialect.end
    message = (await server.ask()).message
    assert server.deltas == ["a", "😀", "\ufffdb\ufffd"]
    assert message.text == "a😀\ufffdb\ufffd\ufffd"
    assert message.calls[0].arguments == '"\ufffd"'


@pytest.mark.parametrize("excess", ["event", "text", "calls"])
async def test_a_reply_is_bounded(server, dialect, excess):
    server.body = {
        "event": lambda: "data: " + "x" * MAX_EVENT_BYTES,
        "text": lambda: dialect.text("x" * (MAX_REPLY_CHARS // 2)) * 3,
        "calls": lambda: "".join(dialect.call(index, "") for index in range(MAX_PARTS + 1)),
    }[excess]()
    assert "too large" in str(await server.failure())


async def test_a_page_that_is_not_a_stream_names_the_setting(server):
    server.headers, server.body = {"Content-Type": "text/html"}, "<html>" + "x" * 100_000
    error = await server.failure()
    assert error.kind == "setup"
    assert "`base_url`" in str(error)


async def test_a_redirect_is_not_followed(server):
    server.status, server.headers = 307, {"Location": f"{server.url}/elsewhere"}
    assert (await server.failure(api_key="secret-key")).kind == "setup"
    assert len(server.requests) == 1


async def test_credentials_in_the_address_are_used_but_never_shown(server):
    login = b64encode(b"alice:hunter@2").decode()
    server.status, server.body = 500, f"alice hunter@2 hunter%402 {login} sesame"
    url = server.url.replace("//", "//alice:hunter%402@") + "/api/?token=sesame"
    message = str(await server.failure(base_url=url, api_key="secret-key"))
    assert server.requests[0].headers["Authorization"] == f"Basic {login}"
    assert server.requests[0].query["token"] == "sesame"
    assert not any(secret in message for secret in ("alice", "hunter", login, "sesame"))


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", True), ("127.0.0.1", False)])
async def test_proxy_variables_are_honoured(server, monkeypatch, no_proxy, proxied):
    async with Server(server.dialect) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("http://", "bob:hunter2@"))
        monkeypatch.setenv("no_proxy", no_proxy)
        await server.ask()
    assert (bool(proxy.requests), bool(server.requests)) == (proxied, not proxied)


async def test_a_proxy_is_never_given_the_key_to_a_secure_server(server, monkeypatch):
    heard = []

    async def refuse(reader, writer):
        heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        monkeypatch.setenv("https_proxy", f"http://bob:hunter2@127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        url = server.url.replace("http", "https")
        error = await server.failure(base_url=url, api_key="secret-key")
    assert b64encode(b"bob:hunter2").decode() in heard[0]
    assert "secret-key" not in heard[0]
    assert "hunter2" not in str(error)


async def test_a_proxy_that_cannot_be_used_is_not_bypassed(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.replace("http", "socks5"))
    monkeypatch.setenv("no_proxy", "")
    assert (await server.failure()).kind == "setup"
    assert not server.requests


@only_openai
@pytest.mark.parametrize(
    "pieces",
    [
        [piece("[", "a", index=0), piece("2", "b", index=1), piece("]", index=0)],
        [piece("[", "a", id="x"), piece("2", "b", id="y"), piece("]", id="x")],
        [piece("[", "a"), piece("]"), piece("2", "b")],
        [piece("[]", "a", index=0, id="x"), piece("2", "b", index=0, id="y")],
        [
            piece("[", "a", index=0, id="x"),
            piece("]", "a", index=0, id="x"),
            piece(2, "b", index=1),
        ],
    ],
    ids=["no id", "no index", "neither", "one index", "repeated name"],
)
async def test_calls_are_told_apart_however_a_server_marks_them(server, pieces):
    server.body = "".join(OpenAI.delta(tool_calls=[each]) for each in pieces) + OpenAI.end
    calls = (await server.ask()).message.calls
    assert [(call.name, call.arguments) for call in calls] == [("a", "[]"), ("b", "2")]


@only_openai
async def test_a_refusal_and_the_other_name_for_reasoning_are_read(server):
    server.body = OpenAI.delta(reasoning="hm") + OpenAI.delta(refusal="No.") + OpenAI.stop
    message = (await server.ask()).message
    assert (message.text, message.stop, message.reasoning[0].text) == ("No.", "refusal", "hm")


@only_anthropic
async def test_redacted_and_hidden_thinking_go_back_unchanged(server):
    blocks = [
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "thinking", "thinking": "", "signature": "seal"},
        {"type": "text", "text": "Hi."},
    ]
    server.body = "".join(Anthropic.start(i, **b) for i, b in enumerate(blocks)) + Anthropic.end
    await server.ask([HELLO, (await server.ask()).message, HELLO])
    assert server.bodies[1]["messages"][1]["content"] == blocks


@only_anthropic
async def test_input_counts_what_was_read_from_and_written_to_the_cache(server):
    usage = {"input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300}
    server.body = event(type="message_start", message={"usage": usage})
    last = {"input_tokens": None, "output_tokens": 9}
    server.body += event(type="message_delta", delta={}, usage=last) + Anthropic.end
    assert (await server.ask()).usage == Usage(321, 9, 300)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "2"}, 2),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "2", "retry-after-ms": "soon"}, 2),
        ({"retry-after": "inf"}, None),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": formatdate(1_000_030, usegmt=True)}, 30),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    assert retry_after(headers) == seconds


@given(ending=st.sampled_from(["\n", "\r", "\r\n"]), cuts=st.sets(st.integers(1, 50)))
def test_events_are_the_same_however_the_bytes_are_split(ending, cuts):
    stream = ": hi\n\nevent: a\ndata: é\u2028\ndata:😀\n\ndata:  x\n\ndata: cut"
    stream = stream.replace("\n", ending).encode()
    edges, parser = [0, *sorted(cuts), None], EventParser()
    events = [data for a, b in pairwise(edges) for data in parser.feed(stream[a:b])]
    assert events == ["é\u2028\n😀", " x"]
