"""Admits people whom the config does not list. Records hold it all, so the command line can too."""

import json
import secrets
from dataclasses import asdict, dataclass

from turngate.principals import Principal, Role
from turngate.stores import Conflict, Records, Write

REQUESTS, ADMITTED = "pairing", "admitted"
CODE_SECONDS = 3600
MAX_REQUESTS = 20  # open at a time, so that strangers cannot flood the owners
ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # no two that look alike


@dataclass(frozen=True, slots=True)
class Entry:
    """A request, or an admission."""

    person: Principal
    role: Role
    at: float

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Entry":
        fields = json.loads(data)
        return cls(Principal(**fields["person"]), Role(fields["role"]), fields["at"])


def new_code(length: int) -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(length))


async def requests(records: Records, now: float) -> dict[str, Entry]:
    """The open ones, by code."""
    found = {code: Entry.decode(data) for code, data in (await records.records(REQUESTS)).items()}
    expired = [code for code, entry in found.items() if now - entry.at > CODE_SECONDS]
    await records.commit([Write(REQUESTS, code, None) for code in expired])
    return {code: entry for code, entry in found.items() if code not in expired}


async def request(records: Records, person: Principal, now: float) -> str | None:
    """A code for an owner to redeem. None if they have one already, or too many are open."""
    waiting = await requests(records, now)
    if len(waiting) >= MAX_REQUESTS or person.account in (
        e.person.account for e in waiting.values()
    ):
        return None
    code = new_code(8)
    await records.commit([Write(REQUESTS, code, Entry(person, Role.STRANGER, now).encode())])
    return code


async def redeem(records: Records, code: str, role: Role, now: float) -> Principal | None:
    """Give the role to whoever has this code."""
    code = code.strip().upper()
    entry = (await requests(records, now)).get(code)
    if not entry:
        return None
    try:
        await admit(records, entry.person, role, now, Write(REQUESTS, code, None, entry.encode()))
    except Conflict:
        return None
    return entry.person


async def admit(records: Records, person: Principal, role: Role, now: float, *also: Write) -> None:
    """It ends their open request, so that no leftover code can change the role later."""
    waiting = await requests(records, now)
    spent = [
        Write(REQUESTS, c, None) for c, e in waiting.items() if e.person.account == person.account
    ]
    admission = Write(ADMITTED, person.account, Entry(person, role, now).encode())
    await records.commit([*also, *spent, admission])


async def admitted(records: Records, account: str) -> Entry | None:
    data = await records.record(ADMITTED, account)
    return Entry.decode(data) if data else None


async def everyone(records: Records) -> list[Entry]:
    return [*map(Entry.decode, (await records.records(ADMITTED)).values())]


async def revoke(records: Records, account: str) -> bool:
    """False if they were not admitted this way."""
    entry = await admitted(records, account)
    await records.commit([Write(ADMITTED, account, None)])
    return entry is not None
