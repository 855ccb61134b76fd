"""Asks a gateway's operations listener."""

import asyncio

import aiohttp

from tests.support.gateway import PATIENCE


async def get(installation, path):
    async with aiohttp.request("GET", installation.core.services["operations"].url + path) as reply:
        return reply.status, await reply.text()


async def readiness_becomes(installation, status):
    async with asyncio.timeout(PATIENCE):
        while (answer := await get(installation, "/readyz"))[0] != status:
            pass
    return answer[1]
