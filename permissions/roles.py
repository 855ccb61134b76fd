"""Admission. Messages, presses and the start of an approved call all ask the same question."""

from collections.abc import Collection

from turngate.principals import Principal, Role

ANYONE = "*"


class Roles:
    """Nobody has a role until they are given one."""

    def __init__(self) -> None:
        self._roles: dict[tuple[str, str], Role] = {}

    def give(self, issuer: str, ids: Collection[str], role: Role) -> None:
        for one in ids:
            self._roles[issuer, one] = max(role, self._roles.get((issuer, one), role))

    def named(self, issuer: str) -> list[str]:
        return [one for giver, one in self._roles if giver == issuer and one != ANYONE]

    def of(self, principal: Principal) -> Role:
        everyone = self._roles.get((principal.issuer, ANYONE), Role.STRANGER)
        return self._roles.get((principal.issuer, principal.id), everyone)
