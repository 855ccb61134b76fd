import json
import os
from contextlib import asynccontextmanager
from uuid import uuid4

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect
from yarl import URL

from tests.support.gateway import PATIENCE, Installation
from tests.support.programs import require
from turngate.stores import StoreError

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Site(Installation):
    """A gateway with the web channel, which can be stopped and started on the same state."""

    def __init__(self, folder):
        super().__init__(folder)
        self.port = 0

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
        self.tables["channels.web"] = {} if self.port is None else {"port": self.port}
        await super().start()
        self.store, self.port = self.core.store, self.url.port

    async def restart(self):
        await self.stop()
        await self.start()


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
async def model(model, site):
    site.use_model(model)
    await site.restart()
    return model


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
    executable = require(*BROWSERS)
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
