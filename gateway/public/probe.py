"""Proof that a public URL leads to this very process."""

import hmac
import secrets
from urllib.parse import urlsplit

import aiohttp

from turngate.proxies import proxy_for
from turngate.webhooks import WebRequest, WebResponse

LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Probe:
    def __init__(self) -> None:
        self._path = f"/probe/{secrets.token_urlsafe()}"
        self._proof = secrets.token_urlsafe()  # not the path, which an error page may echo

    def is_at(self, path: str) -> bool:
        return hmac.compare_digest(path.encode(errors="replace"), self._path.encode())

    async def answer(self, request: WebRequest) -> WebResponse:
        return WebResponse(200, self._proof)

    async def comes_back(self, public_url: str) -> bool:
        proxy = None if urlsplit(public_url).hostname in LOOPBACK else proxy_for(public_url)
        url, proof = public_url.rstrip("/") + self._path, self._proof.encode()
        try:
            async with (
                aiohttp.ClientSession() as http,
                http.get(url, proxy=proxy, allow_redirects=False) as response,
            ):
                return await response.content.readexactly(len(proof)) == proof
        except (aiohttp.ClientError, EOFError):
            return False
