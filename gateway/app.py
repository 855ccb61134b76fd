"""Starts the parts in order, and stops them in the reverse order."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from config.files import Config
from config.settings import ChatSettings
from gateway.assembly import Assembly
from gateway.blocks import LiveBlocks
from gateway.chat.channel import ChatChannel
from gateway.chat.fetcher import Fetcher
from gateway.core import Core
from gateway.host import Host
from gateway.registry import FLOORS, Registry
from gateway.routes import Routes
from permissions.roles import ANYONE, Roles
from session.drivers import Drivers
from session.harness import Harness
from turngate.agents import Agent
from turngate.blocks import SetupError
from turngate.channels import Handle
from turngate.clock import Clock
from turngate.principals import Role

GRACE_SECONDS = 3  # for work in flight at a stop; what takes longer is recovered at the next start

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Launch:
    """What does not come from the config."""

    announce: Callable[[str], None]
    channels: Sequence[str] = ()  # in place of those in the config
    owners: Sequence[tuple[str, str]] = ()  # channel and user id
    registry: Registry = field(default_factory=Registry)
    clock: Clock = field(default_factory=Clock)


@dataclass(frozen=True, slots=True)
class Gateway:
    core: Core
    handles: Mapping[str, Handle]

    async def run(self) -> None:
        """Until cancelled. A channel that cannot work stops alone, unless it is the last."""
        working = set(self.handles)

        async def watch(name: str) -> None:
            try:
                await self.handles[name].wait()
            except SetupError as error:
                working.remove(name)
                if not working:
                    raise SetupError(f"{name}: {error}") from None
                log.error("%s has stopped: %s", name, error)

        try:
            async with asyncio.TaskGroup() as group:
                for name in self.handles:
                    group.create_task(watch(name))
        except* SetupError as errors:
            raise errors.exceptions[0] from None


@asynccontextmanager
async def started(config: Config, launch: Launch) -> AsyncIterator[Gateway]:
    assembly, roles, secrets = Assembly(config, launch.registry), Roles(), config.reader.secrets
    async with AsyncExitStack() as stack:
        store = assembly.store()
        _make_folders(config)
        await store.open(config.state)
        stack.push_async_callback(store.close)
        await assembly.recall(store)
        agents = {name: _agent(assembly, name, launch) for name in config.agents}
        assembly.other_providers()
        blocks = LiveBlocks(config, assembly, roles)
        stack.push_async_callback(blocks.close)
        channels = {
            name: assembly.channel(name) for name in assembly.channel_names(launch.channels)
        }
        await assembly.remember(store)

        routes = Routes(config, {*channels, *config.channels})
        chats = {name: made[1] for name, made in channels.items() if isinstance(made, tuple)}
        _admit(roles, chats, launch)
        for name in channels.keys() - chats.keys():  # these let in only the owner
            roles.give(name, [ANYONE], Role.OWNER)

        harness = Harness(store, agents, Drivers(blocks, secrets.mask, launch.clock, store))
        stack.push_async_callback(harness.close)
        patience = config.approvals.seconds
        core = Core(
            store,
            harness,
            roles,
            secrets,
            launch.clock,
            patience,
            launch.announce,
            routes,
            assembly,
        )
        handles: dict[str, Handle] = {}
        for name, made in channels.items():
            if isinstance(made, tuple):
                platform, settings = made
                handles[name] = chat = await ChatChannel.start(core, name, platform, settings)
                blocks.fetchers[name] = Fetcher(core, chat.line, config.state / "uploads")
            else:
                handles[name] = await made.start(Host(core, name))
            stack.push_async_callback(handles[name].stop)
        await harness.start()
        stack.push_async_callback(harness.drain, GRACE_SECONDS)
        yield Gateway(core, handles)


def _make_folders(config: Config) -> None:
    workspaces = {config.workspace(agent) for agent in config.agents.values()}
    if any(workspace.is_relative_to(config.state) for workspace in workspaces):
        raise config.reader.error("agent.workspace", f"it may not be inside {config.state}.")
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


def _agent(assembly: Assembly, name: str, launch: Launch) -> Agent:
    agent, reason = assembly.agent(name)
    of = f" of {name}" if name else ""
    if agent.provider == FLOORS["provider"]:
        launch.announce(
            f"Model{of}: none. Set ANTHROPIC_API_KEY or OPENAI_API_KEY for a full agent."
        )
    else:
        launch.announce(f"Model{of}: {agent.model} from {agent.provider}, {reason}.")
    launch.announce(f"Workspace{of}: {agent.workspace}")
    return agent


def _admit(roles: Roles, chats: Mapping[str, ChatSettings], launch: Launch) -> None:
    for name, _ in launch.owners:
        if name not in chats:
            raise SetupError(f"--owner names {name}, which is not among the chat channels started.")
    for name, settings in chats.items():
        owners = settings.owners | {one for channel, one in launch.owners if channel == name}
        roles.give(name, owners, Role.OWNER)
        roles.give(name, settings.allow, Role.MEMBER)
        roles.give(name, settings.guests, Role.GUEST)
        if not (owners or settings.allow):
            launch.announce(
                f"Nobody may use {name} yet. Send the bot a direct message: your id will appear"
                f" here. Then restart with --owner {name}:YOUR_ID."
            )
