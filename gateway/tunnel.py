"""Keeps a tunnel open. A URL counts only once a request to it has come back to our listener."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn

from pydantic import Field

from config.files import Config
from gateway.registry import FLOORS
from gateway.tunnel_programs import TunnelPrograms
from turngate.blocks import SetupError
from turngate.clock import Clock, backoff
from turngate.tasks import Tasks
from turngate.tunnels import TunnelError, TunnelProvider

Probe = Callable[[str], Awaitable[bool]]
OnUrl = Callable[[str], Awaitable[None]]

OPEN_SECONDS = 45
ANSWER_SECONDS = 15  # for one probe
RETRY_SECONDS = 5  # the longest pause after a probe that failed
MISSES_WHEN_NEW = 30  # over two minutes, for a new name to resolve
MISSES_WHEN_PROVEN = 3
STEADY_SECONDS = 60  # a tunnel that worked for this long is reopened without delay
REOPEN_SECONDS = 60  # the longest pause between openings
NOT_OPEN = "The tunnel is not open yet."

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TunnelSettings:
    provider: str = FLOORS["tunnel_provider"]
    port: Annotated[int, Field(ge=0, le=65535)] = 0  # of the local listener; 0 is any


class Tunnel:
    def __init__(self, config: Config, make: Callable[..., Any], clock: Clock) -> None:
        self._reader, self._clock = config.reader, clock
        table = config.tunnel
        settings = self._reader.read(TunnelSettings, "tunnel", table, others=table)
        self.name = name = settings.provider.lower()
        self._provider: TunnelProvider = make(
            "tunnel_provider", name, "tunnel.provider", "tunnel", table, ("provider", "port")
        )
        if self._provider.needs_port and not settings.port:
            cause = "missing. Choose a local port, and point your proxy or tunnel at it."
            raise self._reader.error("tunnel.port", cause)
        self.port = settings.port
        self.wiring = (name, settings.port, self._provider.settings)
        self.url: str | None = None  # while it is proven to work
        self.problem = NOT_OPEN  # why there is no URL
        self._announced: str | None = None
        self._proven_at: float | None = None

    async def diagnose(self) -> list[str]:
        async with self._programs() as programs:
            return await self._provider.diagnose(programs)

    async def run(self, local_url: str, probe: Probe, on_url: OnUrl) -> NoReturn:
        """Until cancelled. `on_url` gets each new proven URL, and gets it again if it fails."""
        failures = 0
        while True:
            try:
                await self._serve(local_url, probe, on_url)
            except (SetupError, TunnelError, OSError) as error:
                self._report(str(error))
            except Exception:
                log.exception("The tunnel provider failed")
                self.problem = "The tunnel provider failed. The log says how."
            failures = 1 if self._was_steady() else failures + 1
            await self._clock.sleep(backoff(failures, REOPEN_SECONDS))

    def _programs(self) -> TunnelPrograms:
        return TunnelPrograms(self._reader.environ, self._reader.secrets.mask)

    def _was_steady(self) -> bool:
        since = self._proven_at
        return since is not None and self._clock.now() - since >= STEADY_SECONDS

    def _report(self, problem: str) -> None:
        problem = self._reader.secrets.mask(problem)
        if problem != self.problem:
            log.warning("The tunnel is down, and will be tried again. %s", problem)
        self.problem = problem

    async def _serve(self, local_url: str, probe: Probe, on_url: OnUrl) -> None:
        """Open the tunnel once, and raise the reason for its end."""
        self._proven_at = None
        async with self._programs() as programs, Tasks() as tasks:
            url = await self._open(local_url, programs)
            watches = [program.watch() for program in programs.running]
            watches.append(self._keep_proving(url, probe, on_url))
            try:
                ended, _ = await asyncio.wait(
                    [tasks.spawn(watch, awaited=True) for watch in watches],
                    return_when=asyncio.FIRST_COMPLETED,
                )
            finally:
                self.url, self.problem = None, self.problem or NOT_OPEN
            await asyncio.gather(*ended)

    async def _open(self, local_url: str, programs: TunnelPrograms) -> str:
        try:
            async with asyncio.timeout(OPEN_SECONDS):
                if problems := await self._provider.diagnose(programs):
                    raise SetupError(" ".join(problems))
                return await self._provider.open(local_url, programs)
        except TimeoutError:
            raise TunnelError("It did not open in time. Check the network.") from None

    async def _keep_proving(self, url: str, probe: Probe, on_url: OnUrl) -> NoReturn:
        misses = 0
        while misses < (MISSES_WHEN_PROVEN if self.url else MISSES_WHEN_NEW):
            if await _answers(url, probe):
                misses = 0
                await self._prove(url, on_url)
                await self._clock.sleep(self._provider.probe_seconds)
            else:
                misses += 1
                pause = RETRY_SECONDS if self.url else backoff(misses, RETRY_SECONDS)
                await self._clock.sleep(pause)
        raise TunnelError(
            f"Requests to {url} do not reach turngate. Check that the name resolves, and where"
            " the proxy or tunnel behind it forwards to."
        )

    async def _prove(self, url: str, on_url: OnUrl) -> None:
        if not self.url:
            log.info("Webhooks are reachable at %s", url)
            self.url, self.problem, self._proven_at = url, "", self._clock.now()
        if url != self._announced:
            self._announced = None  # if this is cut short, the old URL is news again too
            try:
                await on_url(url)
            except Exception:
                log.exception("The public URL could not be passed on, and will be again")
            else:
                self._announced = url


async def _answers(url: str, probe: Probe) -> bool:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            return await probe(url)
    except OSError:  # a timeout is one
        return False
