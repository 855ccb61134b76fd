"""Who is who, and what the config lets each of them do. An account is "channel:id"."""

from collections.abc import Collection, Iterator

from turngate.principals import Role

ANYONE = "*"
GROUP_PREFIXES = ("role:", "group:")
ROLE_NAMES = {Role.GUEST: ("guests",), Role.MEMBER: ("members",), Role.OWNER: ("members", "owners")}


class Roles:
    """Nobody has a role until they are given one."""

    def __init__(self) -> None:
        self._roles: dict[str, Role] = {}
        self._groups: dict[str, dict[str, Role]] = {}  # by channel
        self._identities: dict[str, str] = {}  # by account
        self._accounts: dict[str, tuple[str, ...]] = {}  # by identity

    def give(self, channel: str, ids: Collection[str], role: Role) -> None:
        for one in ids:
            if one.startswith(GROUP_PREFIXES):
                roles, key = self._groups.setdefault(channel, {}), one.partition(":")[2]
            else:
                roles, key = self._roles, f"{channel}:{one}"
            roles[key] = max(role, roles.get(key, role))

    def link(self, name: str, accounts: Collection[str]) -> None:
        """These accounts are one person, who has the highest of their roles on each."""
        for account in accounts:
            if (other := self._identities.setdefault(account, name)) != name:
                raise ValueError(f"{account} already belongs to {other}.")
        self._accounts[name] = tuple(accounts)

    def identity(self, account: str) -> str:
        return self._identities.get(account, account)

    def accounts(self, who: str) -> tuple[str, ...]:
        """All those of a person, given their name or one of the accounts."""
        return self._accounts.get(self.identity(who), (who,) if ":" in who else ())

    def listed(self, account: str) -> Role:
        everyone = self._roles.get(f"{account.partition(':')[0]}:{ANYONE}", Role.STRANGER)
        return self._roles.get(account, everyone)

    def groups(self, channel: str) -> Iterator[tuple[str, Role]]:
        yield from self._groups.get(channel, {}).items()

    def named(self, least: Role) -> list[str]:
        """The accounts that the config gives at least this role by id."""
        found = (one for one, role in self._roles.items() if role >= least)
        return [one for one in found if not one.endswith(f":{ANYONE}")]

    def names(self, account: str, role: Role) -> frozenset[str]:
        """Every name by which a rule can mean this person."""
        return frozenset(
            (self.identity(account), *self.accounts(account), *ROLE_NAMES.get(role, ()))
        )

    def knows(self, name: str) -> bool:
        return name in self._accounts or any(name in names for names in ROLE_NAMES.values())
