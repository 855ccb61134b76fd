"""Starts the parts in order, swaps them on a reload, and stops them in the reverse order."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from config.files import Config
from gateway.assembly import Assembly
from gateway.blocks import LiveBlocks
from gateway.chat.channel import ChatChannel
from gateway.core import Core
from gateway.host import Host
from gateway.operations import retention
from gateway.registry import FLOORS
from gateway.setup import Launch, Setup, assemble
from session.drivers import Drivers
from session.harness import Harness
from session.projections import Projection
from turngate.blocks import SetupError
from turngate.channels import Handle
from turngate.chat import ChatPlatform
from turngate.stores import Store

GRACE_SECONDS = 3  # for work in flight at a stop; what takes longer is recovered at the next start

log = logging.getLogger(__name__)


@asynccontextmanager
async def opened_store(config: Config, launch: Launch, *, serving: bool) -> AsyncIterator[Store]:
    store: Store = Assembly(config, launch.registry).store()
    _make_folders(config)
    await store.open(config.state, serving=serving)
    try:
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def opened(config: Config, launch: Launch, *, serving: bool) -> AsyncIterator[Core]:
    """The store and all that the config describes, with nothing started."""
    async with opened_store(config, launch, serving=serving) as store:
        yield Core(store, await assemble(config, store, launch), launch)


@asynccontextmanager
async def started(config: Config, launch: Launch) -> AsyncIterator["Gateway"]:
    async with opened(config, launch, serving=True) as core, AsyncExitStack() as stack:
        gateway = Gateway(core, stack)
        await gateway.start()
        yield gateway


class Gateway:
    def __init__(self, core: Core, stack: AsyncExitStack) -> None:
        self.core = core
        self.handles: dict[str, Handle] = {}
        self._stack = stack
        self._agents = dict(core.setup.agents)
        self._projections = list[Projection]()
        self._providers = AsyncExitStack()  # a turn may still be using one from an earlier config
        self._watchers: dict[str, asyncio.Task[None]] = {}
        self._service_stacks: dict[str, AsyncExitStack] = {}
        self._auditor: asyncio.Task[None] | None = None
        self._reloading = asyncio.Lock()
        self._running = asyncio.Event()
        self._dead: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def start(self) -> None:
        core, stack = self.core, self._stack
        drivers = Drivers(LiveBlocks(core), core.secrets.mask, core.clock, core.store)
        core.harness = Harness(core.store, self._agents, drivers, self._projections)
        await stack.enter_async_context(self._providers)
        stack.push_async_callback(self._stop_audit)
        stack.push_async_callback(core.harness.close)
        stack.push_async_callback(self._stop_channels)
        await retention.enforce(core)
        core.errands.spawn(self._keep_retention())
        await self._adopt(core.setup)
        for name in core.setup.channels:
            await self._start_channel(name)
        await core.harness.start()
        stack.push_async_callback(self._stop_services)
        await self._start_services()
        stack.push_async_callback(core.harness.drain, GRACE_SECONDS)

    async def run(self) -> None:
        """Until cancelled. A channel that cannot work stops alone, unless it is the last."""
        self._running.set()
        await asyncio.shield(self._dead)

    async def reload(self, config: Config, *, revert: bool = True) -> None:
        """Raises SetupError, with nothing changed, if the new config has a mistake.

        Sessions go on undisturbed, and only a channel whose own settings changed reconnects. If
        its platform then refuses those settings, the old config comes back.
        """
        async with self._reloading:
            core, old = self.core, self.core.setup
            if (config.store, config.home) != (old.config.store, old.config.home):
                raise config.reader.error("store", "changing this needs a restart.")
            _make_folders(config)
            new = await assemble(config, core.store, core.launch)
            for name in [*self.handles]:
                if name not in self._watchers or _wiring(old, name) != _wiring(new, name):
                    await self._stop_channel(name)
            await self._stop_services(unless=new)
            await self._stop_audit()
            await self._adopt(new)
            await self._start_missing_channels(old.config if revert else None)
            try:
                await self._start_services()
            except SetupError as error:
                log.error("%s", error)

    async def _keep_retention(self) -> None:
        """Channels hold bindings and cursors in memory, so they stop while those are deleted."""
        while True:
            await self.core.clock.sleep(retention.DAY)
            async with self._reloading:
                if await retention.is_due(self.core):
                    await asyncio.gather(*map(self._stop_channel, [*self.handles]))
                    await retention.enforce(self.core)
                    self.core.harness.evict_idle()
                    await self._start_missing_channels(None)

    async def _start_missing_channels(self, fallback: Config | None) -> None:
        for name in self.core.setup.channels.keys() - self.handles.keys():
            try:
                await self._start_channel(name, fallback)
            except SetupError as error:
                log.error("%s could not start: %s", name, error)

    async def _start_services(self) -> None:
        for name, service in self.core.setup.services.items():
            if name not in self.core.services:
                stack = AsyncExitStack()
                await stack.enter_async_context(service.running(self.core))
                self.core.services[name], self._service_stacks[name] = service, stack

    async def _stop_services(self, unless: Setup | None = None) -> None:
        """One that would run just the same under the setup `unless` is left alone."""
        for name, service in reversed([*self.core.services.items()]):
            successor = unless.services.get(name) if unless else None
            if not successor or successor.wiring != service.wiring:
                del self.core.services[name]
                await self._service_stacks.pop(name).aclose()

    async def _adopt(self, setup: Setup) -> None:
        self.core.setup = setup
        self._agents.clear()
        self._agents |= setup.agents
        self._projections[:] = setup.spending, setup.audit, self.core.harness.onlookers
        self._auditor = asyncio.create_task(setup.audit.run()) if setup.audit.enabled else None
        for provider in setup.assembly.providers.values():
            self._providers.push_async_callback(provider.close)
        await setup.assembly.remember(self.core.store)
        _describe(setup, self.core.launch)

    async def _start_channel(self, name: str, fallback: Config | None = None) -> None:
        core, made = self.core, self.core.setup.channels[name]
        if isinstance(made, ChatPlatform):
            self.handles[name] = await ChatChannel.start(core, name, made)
        else:
            core.mailboxes[name] = host = Host(core, name)
            self.handles[name] = await made.start(host)
        self._watchers[name] = core.errands.spawn(self._watch(name, fallback))

    async def _watch(self, name: str, fallback: Config | None) -> None:
        setup = self.core.setup
        await self._running.wait()
        try:
            await self.handles[name].wait()
        except SetupError as error:
            del self._watchers[name]
            line = self.core.lines.get(name)
            if fallback and self.core.setup is setup and line and not line.ready.is_set():
                log.error("%s: %s Going back to the config from before the reload.", name, error)
                await self.reload(fallback, revert=False)
            elif self._watchers:
                log.error("%s has stopped: %s", name, error)
            else:
                self._dead.set_exception(SetupError(f"{name}: {error}"))

    async def _stop_channel(self, name: str) -> None:
        if watcher := self._watchers.pop(name, None):
            watcher.cancel()
        self.core.mailboxes.pop(name, None)
        await self.handles.pop(name).stop()

    async def _stop_channels(self) -> None:
        async with self._reloading:
            await asyncio.gather(*map(self._stop_channel, [*self.handles]))
            await self.core.errands.close()

    async def _stop_audit(self) -> None:
        if self._auditor:
            self._auditor.cancel()
            await asyncio.wait([self._auditor])
        await self.core.setup.audit.close()


def _wiring(setup: Setup, name: str) -> object:
    """What a running channel cannot change."""
    chat = setup.chats.get(name)
    return setup.assembly.settings.get(f"channels.{name}"), chat and chat.pace


def _describe(setup: Setup, launch: Launch) -> None:
    for name, agent in setup.agents.items():
        of = f" of {name}" if name else ""
        model = f"{agent.model} from {agent.provider}, {setup.reasons[name]}"
        if agent.provider == FLOORS["provider"]:
            model = "none. Set ANTHROPIC_API_KEY or OPENAI_API_KEY for a full agent"
        launch.announce(f"Model{of}: {model}.")
        launch.announce(f"Workspace{of}: {agent.workspace}")


def _make_folders(config: Config) -> None:
    workspaces = config.workspaces()
    try:
        config.home.mkdir(0o700, parents=True, exist_ok=True)
        config.state.mkdir(0o700, exist_ok=True)
        config.state.chmod(0o700)
        for workspace in workspaces:
            workspace.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"The folder {error.filename} cannot be made: {error.strerror}. Change TURNGATE_HOME,"
            " or `workspace` under [agent]."
        ) from None
