"""Who caused something, and what they may do."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal


@dataclass(frozen=True, slots=True)
class Principal:
    issuer: str  # the channel that vouches for `id`
    id: str
    name: str  # chosen by its bearer: shown, never trusted
    kind: Literal["person", "service"] = "person"

    @classmethod
    def of(cls, account: str, name: str = "") -> "Principal":
        issuer, _, user_id = account.partition(":")
        return cls(issuer, user_id, name or user_id)

    @property
    def account(self) -> str:
        return f"{self.issuer}:{self.id}"


GATEWAY = Principal("turngate", "gateway", "turngate", "service")


class Role(IntEnum):
    """Each role may do all that the ones before it may."""

    STRANGER = 0
    GUEST = 1  # talks
    MEMBER = 2  # approves
    OWNER = 3  # administers
