"""A message as the gateway takes it, and as a command gets it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.core import Core
from session.state import State
from turngate.chat import Inbound, Remark
from turngate.events import InputReceived, Needs
from turngate.principals import Role


@dataclass(frozen=True, slots=True)
class Said:
    message: Inbound  # masked, and from a sender whose name is fit to show
    role: Role
    quoted: tuple[Remark, ...] = ()
    needs: Needs | None = None
    refusal: str | None = None  # it is not taken; empty if its sender has just been told why

    @classmethod
    def of(
        cls,
        core: Core,
        message: Inbound,
        overheard: Sequence[Remark] = (),
        needs: Needs | None = None,
    ) -> "Said":
        sender, text = core.clean(message.sender), core.secrets.mask(message.text).strip()
        quoted = core.quotable([*overheard, *filter(None, [message.quoting])])
        return cls(replace(message, sender=sender, text=text), core.roles.of(sender), quoted, needs)

    @property
    def is_aside(self) -> bool:
        """The model may never read it, so what was overheard before it is still news."""
        return self.refusal is not None or self.message.text.startswith(("/", "!"))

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
    earlier: Sequence[State]  # the conversation's past sessions, for a command that asks for them
