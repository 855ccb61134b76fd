"""A person's role as it is now: from the config, from pairing, or from a group on the platform."""

import logging
import math
from collections.abc import Iterable

from gateway.core import Core
from permissions import pairing
from turngate.chat import Address, ChatError
from turngate.principals import Principal, Role

GROUP_SECONDS = 60  # for which a membership is trusted
FRESH_SECONDS = 2  # or, where it gives consent, long enough that one press costs one look-up
MAX_MEMBERSHIPS = 10_000

log = logging.getLogger(__name__)


async def role(core: Core, person: Principal, *, at: float = math.inf, fresh: bool = False) -> Role:
    """Pairing does not reach back: `at` is when the person spoke."""
    roles = core.setup.roles
    accounts = roles.accounts(person.account)
    best = max(map(roles.listed, accounts))
    for account in accounts if best < Role.OWNER else ():
        channel, _, user_id = account.partition(":")
        if (entry := await pairing.admitted(core.store, account)) and math.floor(entry.at) <= at:
            best = max(best, entry.role if channel in core.setup.channels else best)
        for group_id, given in roles.groups(channel):
            if given > best and await _is_member(core, channel, group_id, user_id, fresh):
                best = given
    return best


async def sender_role(core: Core, sender: Principal) -> Role:
    """A hook, or a schedule that runs as nobody, has a guest's rights."""
    return Role.GUEST if sender.kind == "service" else await role(core, sender)


async def names(core: Core, person: Principal, *, fresh: bool = False) -> frozenset[str]:
    return core.setup.roles.names(person.account, await role(core, person, fresh=fresh))


async def accounts(core: Core, least: Role) -> list[str]:
    """Those that have at least this role by their id."""
    paired = (one.person.account for one in await pairing.everyone(core.store) if one.role >= least)
    return list(dict.fromkeys((*core.setup.roles.named(least), *paired)))


async def reachable(core: Core, who: Iterable[str]) -> list[str]:
    """The accounts behind names from the config."""
    found: list[str] = []
    for name in who:
        found += (
            await accounts(core, Role.OWNER)
            if name == "owners"
            else core.setup.roles.accounts(name)
        )
    return [one for one in dict.fromkeys(found) if one.partition(":")[0] in core.setup.channels]


async def _is_member(core: Core, channel: str, group_id: str, user_id: str, fresh: bool) -> bool:
    if not ((line := core.lines.get(channel)) and (groups := line.groups)):
        return False
    key, now = (group_id, user_id), core.clock.now()
    is_member, checked_at = line.memberships.get(key, (False, -math.inf))
    if now - checked_at >= (FRESH_SECONDS if fresh else GROUP_SECONDS):
        try:
            is_member = await line.call(
                "lookup", Address(group_id), lambda: groups.is_member(group_id, user_id), tries=2
            )
        except ChatError as error:
            log.warning("%s: the members of %s cannot be read: %s", channel, group_id, error)
            return False
        if len(line.memberships) >= MAX_MEMBERSHIPS:
            line.memberships.clear()
        line.memberships[key] = is_member, now
    return is_member
