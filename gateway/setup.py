"""Everything that follows from one reading of the config. A reload replaces it whole."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from config.files import Config
from config.projects import closing_rule
from config.settings import ChatSettings, RuleTable
from config.tables import Reader, suggest
from gateway import services
from gateway.assembly import Assembly
from gateway.audit import Audit
from gateway.isolation import Isolation
from gateway.registry import Registry
from gateway.routes import Routes
from gateway.services import Service
from gateway.spending import Spending
from permissions.roles import ANYONE, Roles
from permissions.rules import Rule, Rulebook
from turngate.agents import Agent
from turngate.blocks import SetupError
from turngate.channels import Channel
from turngate.chat import ChatPlatform, Groups
from turngate.clock import Clock
from turngate.principals import Role
from turngate.stores import Store
from turngate.tools import Tool


@dataclass(frozen=True, slots=True)
class Launch:
    """What does not come from the config."""

    announce: Callable[[str], None]
    channels: Sequence[str] = ()  # in place of those in the config
    owners: Sequence[tuple[str, str]] = ()  # channel and user id
    registry: Registry = field(default_factory=Registry)
    clock: Clock = field(default_factory=Clock)
    draws: bool = False  # announcements go to a terminal, which can show a QR code


@dataclass(frozen=True, slots=True)
class PersonSettings:
    accounts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Setup:
    config: Config
    assembly: Assembly
    agents: Mapping[str, Agent]
    reasons: Mapping[str, str]  # why each agent has its provider
    channels: Mapping[str, Channel | ChatPlatform]
    chats: Mapping[str, ChatSettings]
    roles: Roles
    routes: Routes
    rulebooks: Mapping[str, Rulebook]  # by agent
    isolation: Isolation
    spending: Spending
    audit: Audit
    services: Mapping[str, Service]

    def tools(self, agent: Agent) -> dict[str, Tool]:
        """Those of a turn's agent that the config has not taken from it since."""
        now = (self.agents.get(agent.name) or self.agents[""]).tools
        return {name: self.assembly.tools[name] for name in agent.tools if name in now}

    def rulebook(self, agent: Agent) -> Rulebook:
        return self.rulebooks.get(agent.name) or self.rulebooks[""]

    @property
    def patience(self) -> float:
        """Seconds for which an approval stays open."""
        return self.config.approvals.seconds


async def assemble(config: Config, store: Store, launch: Launch) -> Setup:
    """Raises SetupError for any mistake in the config. Starts nothing."""
    assembly = Assembly(config, launch.registry)
    await assembly.recall(store)
    isolation = Isolation(config, assembly.make)
    made = {name: assembly.agent(name, isolation.instructions()) for name in config.agents}
    assembly.other_providers()
    channels = {name: assembly.channel(name) for name in assembly.channel_names(launch.channels)}
    chats = {name: chat for name, (_, chat) in channels.items() if chat}
    known = {*channels, *config.channels}
    roles = _roles(config, launch, {name: one for name, (one, _) in channels.items()}, chats)
    _link_people(config, roles, known)
    _check_people(config.reader, "approvals.notify", config.approvals.notify, roles, known)
    rules = [(table.agent, _rule(config, table, roles, known)) for table in config.rules]
    spending = Spending(config, store, launch.clock, lambda who: roles.identity(who.account))
    await spending.load()
    setup = Setup(
        config,
        assembly,
        {name: agent for name, (agent, _) in made.items()},
        {name: reason for name, (_, reason) in made.items()},
        {name: channel for name, (channel, _) in channels.items()},
        chats,
        roles,
        Routes(config, known),
        {name: Rulebook([rule for agent, rule in rules if agent in (None, name)]) for name in made},
        isolation,
        spending,
        Audit(config, assembly.make, store, launch.clock),
        services={},
    )
    return replace(setup, services=services.needed(setup))


def _roles(
    config: Config,
    launch: Launch,
    channels: Mapping[str, Channel | ChatPlatform],
    chats: Mapping[str, ChatSettings],
) -> Roles:
    roles = Roles()
    for name, user_id in launch.owners:
        if name not in chats:
            raise SetupError(f"--owner names {name}, which is not among the chat channels started.")
        roles.give(name, [user_id], Role.OWNER)
    for name, channel in channels.items():
        if not (chat := chats.get(name)):  # such a channel lets in nobody but the owner
            roles.give(name, [ANYONE], Role.OWNER)
            continue
        roles.give(name, chat.owners, Role.OWNER)
        roles.give(name, chat.allow, Role.MEMBER)
        roles.give(name, chat.guests, Role.GUEST)
        if any(roles.groups(name)) and not isinstance(channel, Groups):
            raise config.reader.error(f"channels.{name}", "this platform has no roles or groups.")
    return roles


def _link_people(config: Config, roles: Roles, channels: Collection[str]) -> None:
    for name, table in config.people.items():
        key = f"people.{name}"
        accounts = config.reader.read(PersonSettings, key, table).accounts
        if roles.knows(name):
            raise config.reader.error(key, "this is the name of a role. Choose another.")
        _check_people(config.reader, f"{key}.accounts", accounts, None, channels)
        try:
            roles.link(name, accounts)
        except ValueError as error:
            raise config.reader.error(f"{key}.accounts", str(error)) from None


def _rule(config: Config, table: RuleTable, roles: Roles, channels: Collection[str]) -> Rule:
    """A name that matches nobody would make a deny rule do nothing, so it is an error."""
    reader = replace(config.reader, source=table.source, origins={})
    try:
        rule = replace(reader.rule(Rule, table), source=table.source)
        hooks = {f"hook:{name}" for name in config.hooks}
        _check_people(reader, "people", {*rule.people} - hooks, roles, channels)
        _check_people(reader, "approvers", rule.approvers, roles, channels)
        for name in {place.partition("/")[0] for place in rule.where} - {*channels}:
            raise reader.error("where", f'there is no channel "{name}". {suggest(name, channels)}')
    except SetupError as error:
        if not table.untrusted:  # a project's file must not be able to stop the gateway
            raise
        return _rule(config, closing_rule(table.untrusted, error, table.agent), roles, channels)
    return rule


def _check_people(
    reader: Reader, key: str, names: Iterable[str], roles: Roles | None, channels: Collection[str]
) -> None:
    """Without `roles`, only accounts will do."""
    for name in names:
        channel, _, user_id = name.partition(":")
        if not ((channel in channels and user_id.isalnum()) or (roles and roles.knows(name))):
            others = ", a name under [people], owners, members or guests" if roles else ""
            example = f"{min(channels)}:1001"
            raise reader.error(
                key, f'"{name}" is nobody. Write an account, as in "{example}"{others}.'
            )
