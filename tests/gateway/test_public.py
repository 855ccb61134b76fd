"""The public listener, as a stranger meets it."""

import asyncio
import socket
from urllib.parse import urlsplit

import aiohttp
import pytest

from gateway.public import listener
from gateway.public.probe import Probe
from turngate.blocks import SetupError
from turngate.stores import StoreError
from turngate.webhooks import WebResponse

POST = b"POST /echo HTTP/1.1\r\nHost: here\r\n"


async def echo(request):
    if request.body == b"full":
        raise StoreError("the disk is full")
    return WebResponse(200, request.body.decode())


@pytest.fixture
async def url():
    async with listener.listening(0, lambda _, path: echo if path == "/echo" else None) as url:
        yield url


async def send(url, data):
    """The first line of the answer."""
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    writer.write(data)
    try:
        return await reader.readline()
    except ConnectionResetError:
        return b""
    finally:
        writer.close()


async def test_a_body_declared_too_large_is_refused_before_it_is_sent(url):
    assert b"413" in await send(url, POST + b"Content-Length: 99999999\r\n\r\n")


async def test_a_chunked_body_is_refused_once_it_is_too_large(url, monkeypatch):
    monkeypatch.setattr(listener, "MAX_BODY_BYTES", 4)
    assert b"413" in await send(url, POST + b"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n")


async def test_headers_that_never_end_lose_the_connection(url, monkeypatch):
    monkeypatch.setattr(listener, "HEADER_SECONDS", 0.01)
    assert await send(url, POST) == b""


async def test_a_body_that_never_ends_is_refused(url, monkeypatch):
    monkeypatch.setattr(listener, "BODY_SECONDS", 0.01)
    assert b"408" in await send(url, POST + b"Content-Length: 5\r\n\r\nhe")


async def test_nonsense_is_refused_and_leaves_no_line_in_the_log(url, caplog):
    assert b"400" in await send(url, b"GET / HTTP/1.1\r\nno colon\r\n\r\n")
    assert not caplog.records


async def test_what_cannot_be_stored_is_not_acknowledged(url):
    async with aiohttp.request("POST", f"{url}/echo", data=b"full") as response:
        assert (response.status, response.headers["Retry-After"]) == (503, "5")


async def test_a_probe_is_not_fooled_by_another_server(url):
    assert not await Probe().comes_back(url)


async def test_a_port_in_use_names_the_setting():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError, match="port"):
        async with listener.listening(taken.getsockname()[1], lambda *_: None):
            pass
