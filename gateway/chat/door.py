"""What a stranger's direct message gets: a code for an owner to redeem, and nothing more."""

import io
import logging
import secrets
from collections import Counter

from gateway import people
from gateway.approvals import newcomers
from gateway.chat.line import Line
from gateway.core import Core
from permissions import pairing
from turngate.chat import Inbound, Invitations
from turngate.principals import Role

OWNER_CODE_LENGTH = 12  # 59 bits
MAX_GUESSES = 5  # for each sender, in the life of a code
MAX_GUESSERS = 1000

log = logging.getLogger(__name__)


class Door:
    def __init__(self, core: Core, line: Line) -> None:
        self._core, self._line = core, line
        self._owner_code, self._until, self._account = "", 0.0, ""
        self._guesses: Counter[str] = Counter()

    async def invite(self, account: str) -> None:
        """While the channel has no owner, a code on the host makes one."""
        self._account, launch = account, self._core.launch
        if self._core.clock.now() < self._until or await self._has_owner():
            return
        code = self._owner_code = pairing.new_code(OWNER_CODE_LENGTH)
        self._until = self._core.clock.now() + pairing.CODE_SECONDS
        self._guesses.clear()
        words = (
            f"To become the owner on {self._line.name}, send {account} this within an hour: {code}"
        )
        if isinstance(platform := self._line.platform, Invitations):
            link = platform.invitation(account, code)
            words += f"\nOr open {link}\n{_qr(link) if launch.draws else ''}"
        launch.announce(words.rstrip())

    async def claims_ownership(self, message: Inbound) -> bool:
        """Admits the sender as owner if the message is the host's code."""
        account, now = message.sender.account, self._core.clock.now()
        guess = message.text.removeprefix("/start").strip().upper()
        if not self._owner_code or len(guess) != OWNER_CODE_LENGTH or not guess.isalnum():
            return False
        if await self._has_owner():
            self._owner_code = ""
            return False
        if now >= self._until:
            await self.invite(self._account)
        self._guesses[account] += len(self._guesses) < MAX_GUESSERS or account in self._guesses
        allowed = now < self._until and 0 < self._guesses[account] <= MAX_GUESSES
        if not (allowed and secrets.compare_digest(guess.encode(), self._owner_code.encode())):
            return False
        self._owner_code = ""
        await pairing.admit(self._core.store, message.sender, Role.OWNER, message.sent_at)
        await self._core.setup.audit.note("Paired", message.sender, "as the first owner")
        log.info("%s: %s (%s) is now an owner", self._line.name, message.sender.name, account)
        return True

    async def knock(self, message: Inbound) -> None:
        core, who = self._core, message.sender
        refused = await pairing.admitted(core.store, who.account)  # and yet a stranger
        if refused or not core.setup.chats[self._line.name].pairing:
            return
        if code := await pairing.request(core.store, who, core.clock.now()):
            log.warning(
                "%s (%s) would like in. To admit them: turngate pair %s",
                who.name,
                who.account,
                code,
            )
            core.errands.spawn(self._answer(message, code))

    async def _answer(self, message: Inbound, code: str) -> None:
        words = f"I only talk to people who have been admitted. Give an owner this code: {code}"
        await self._line.aside(message.address, f"{words}\nIt is good for an hour.")
        await newcomers.announce(self._core, code, message.sender)

    async def _has_owner(self) -> bool:
        core, name = self._core, self._line.name
        owners = await people.reachable(core, await people.accounts(core, Role.OWNER))
        by_group = any(role == Role.OWNER for _, role in core.setup.roles.groups(name))
        return by_group or any(one.startswith(f"{name}:") for one in owners)


def _qr(link: str) -> str:
    import segno  # seldom needed

    segno.make(link).terminal(drawn := io.StringIO(), compact=True)
    return drawn.getvalue()
