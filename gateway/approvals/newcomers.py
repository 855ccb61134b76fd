"""Tells the owners of a stranger who would like in, and both sides of the decision."""

import logging

from gateway import people
from gateway.core import Core
from permissions import pairing
from turngate.chat import ChatError
from turngate.events import ApprovalSettled, CopySettled, Fact, NoticeGiven, PairingRequested
from turngate.principals import Principal, Role

WELCOME = "You are admitted. Write to me, or send `/help`."
NO_SUCH_CODE = "Nobody has that code. It may have been used, or have expired."

log = logging.getLogger(__name__)


async def announce(core: Core, code: str, stranger: Principal) -> None:
    _tell(core, await people.accounts(core, Role.OWNER), code, PairingRequested(code), stranger)


async def decide(core: Core, code: str, role_name: str, owner: Principal) -> str:
    """Returns what is wrong, if anything."""
    role = {"member": Role.MEMBER, "guest": Role.GUEST}.get(role_name, Role.STRANGER)
    code = code.upper()
    if not (person := await pairing.redeem(core.store, code, role, core.clock.now())):
        return NO_SUCH_CODE
    await core.setup.audit.note("Paired", owner, f"{person.account} as {role.name.lower()}")
    settled = CopySettled(ApprovalSettled(code, "allowed" if role else "denied"))
    _tell(core, await people.accounts(core, Role.OWNER), f"{code}/settled", settled, owner)
    _tell(core, [person.account] if role else [], code, NoticeGiven(WELCOME), owner)
    return ""


def _tell(core: Core, accounts: list[str], key: str, fact: Fact, by: Principal) -> None:
    """In the background, and as far as it goes: the code works whoever hears of it."""

    async def tell(account: str) -> None:
        try:
            await core.tell(account, f"pairing/{key}", fact, by)
        except ChatError as error:
            log.warning("%s could not be reached: %s", account, error)

    for account in accounts:
        core.errands.spawn(tell(account))
