import asyncio
import json
import os
import shutil
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from uuid import uuid4

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect
from yarl import URL

from config import files
from config.secrets import Secrets
from gateway.app import Launch, started
from turngate.stores import StoreError
from turngate.testing.model import ModelSimulator

PATIENCE = 30  # seconds
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Site:
    """A gateway with the web channel, which can be stopped and started on the same state."""

    def __init__(self, folder):
        self.folder = folder
        self.announced = []
        self.port = 0
        self.model = None
        self._stack = AsyncExitStack()

    @property
    def links(self):
        return [URL(line.split()[-1]) for line in self.announced if line.startswith("Chat:")]

    @property
    def link(self):
        return self.links[-1]

    @property
    def url(self):
        return self.link.with_fragment(None)

    async def start(self):
        lines = ["[channels.web]", "" if self.port is None else f"port = {self.port}"]
        if self.model:
            lines += ["[agent]", 'provider = "openai"', 'model = "sim"', "[providers.openai]"]
            lines += [f'{key} = "{value}"' for key, value in self.model.settings("openai").items()]
        path = self.folder / "config.toml"
        path.write_text("\n".join(lines))
        environ = {"TURNGATE_HOME": str(self.folder / "home"), "PATH": os.environ["PATH"]}
        config = files.load(path, environ, Secrets())
        gateway = await self._stack.enter_async_context(
            started(config, Launch(self.announced.append))
        )
        self._stack.push_async_callback(_cancel, asyncio.create_task(gateway.run()))
        self.store, self.workspace, self.port = gateway.core.store, config.workspace, self.url.port

    async def stop(self):
        async with asyncio.timeout(PATIENCE):
            await self._stack.aclose()

    async def restart(self):
        await self.stop()
        await self.start()


async def _cancel(task):
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


class Client:
    """Calls the API as the page does."""

    def __init__(self, site, http):
        self.site, self.http, self.headers = site, http, {}

    async def request(self, method, path, **options):
        options.setdefault("headers", self.headers)
        async with self.http.request(method, self.site.url.join(URL(path)), **options) as response:
            await response.read()
            return response

    async def post(self, path, **body):
        return await self.request("POST", f"/api/{path}", json=body)

    async def log_in(self):
        response = await self.post("login", code=self.site.link.fragment)
        self.token = (await response.json())["token"]
        self.headers = {"Authorization": f"Bearer {self.token}"}

    async def say(self, text):
        assert (await self.post("messages", id=uuid4().hex, text=text)).status == 200

    @asynccontextmanager
    async def stream(self, **query):
        url = self.site.url / "api/stream"
        async with self.http.get(url, params=query, headers=self.headers) as response:
            response.raise_for_status()
            yield (json.loads(line) async for line in response.content if line.strip())

    async def frames(self, until=lambda frame: frame.get("idle"), **query):
        seen = []
        async with self.stream(**query) as frames:
            async for frame in frames:
                seen.append(frame)
                if until(frame):
                    return seen
        raise AssertionError(f"the stream ended after {seen}")


@pytest.fixture
async def unstarted(tmp_path):
    site = Site(tmp_path)
    yield site
    await site.stop()


@pytest.fixture
async def site(unstarted):
    await unstarted.start()
    return unstarted


@pytest.fixture
async def model(site):
    async with ModelSimulator() as site.model:
        await site.restart()
        yield site.model
        await site.stop()
        assert not site.model.violations


@pytest.fixture
def full_disk(site, monkeypatch):
    """Call it to make commits fail. It returns the function that mends them."""

    async def refuse(changes):
        raise StoreError("disk full")

    def fill():
        monkeypatch.setattr(site.store, "commit", refuse)
        return monkeypatch.undo

    return fill


@pytest.fixture
async def stranger(site):
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(force_close=True),
        timeout=aiohttp.ClientTimeout(PATIENCE),
        read_bufsize=2**20,
    ) as http:
        yield Client(site, http)


@pytest.fixture
async def owner(stranger):
    client = Client(stranger.site, stranger.http)
    await client.log_in()
    return client


@pytest.fixture
async def page(tmp_path):
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not executable:
        give_up = pytest.fail if "CI" in os.environ else pytest.skip
        give_up(f"needs one of these on the PATH: {', '.join(BROWSERS)}")
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
        browser = await playwright.chromium.launch(
            executable_path=executable, args=OFFLINE, env=env
        )
        page, errors = await browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        await browser.close()
    assert not errors
