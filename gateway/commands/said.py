"""A message as the gateway takes it, and as a command gets it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gateway.core import Core
from gateway.text.speakers import clean, quotable
from session.session import Session
from turngate.chat import Inbound, Remark
from turngate.events import InputReceived, Needs
from turngate.principals import Role


@dataclass(frozen=True, slots=True)
class Said:
    message: Inbound  # masked, and from a sender whose name is fit to show
    role: Role
    quoted: tuple[Remark, ...] = ()
    needs: Needs | None = None
    reply: str | None = None  # it has been dealt with or refused, and this is all there is to say

    @classmethod
    def of(
        cls,
        core: Core,
        message: Inbound,
        role: Role,
        overheard: Sequence[Remark] = (),
        needs: Needs | None = None,
    ) -> "Said":
        text = core.secrets.mask(message.text).strip()
        quoted = quotable([*overheard, *filter(None, [message.quoting])], core.secrets)
        return cls(replace(message, sender=clean(message.sender), text=text), role, quoted, needs)

    @property
    def is_aside(self) -> bool:
        """The model may never read it, so what was overheard before it is still news."""
        return self.reply is not None or self.message.text.startswith(("/", "!"))

    def as_input(self) -> InputReceived:
        message = self.message
        return InputReceived(
            message.text,
            speaker="" if message.address.direct else message.sender.name,
            guest=self.role == Role.GUEST,
            address=message.address,
            message_id=message.id,
            quoted=self.quoted,
            needs=self.needs,
        )


@dataclass(frozen=True, slots=True)
class Invocation:
    core: Core
    said: Said
    argument: str
    session: Session
    found: Any = None  # what the command fetched ahead
