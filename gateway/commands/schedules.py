"""`/schedules`. It does its work ahead, and returns its reply."""

from gateway.commands.said import Invocation
from gateway.schedules import book, desk
from gateway.text.literals import code, escape, shorten

USAGE = "`/schedules cancel NAME` ends one."


async def manage(call: Invocation) -> str:
    core, message = call.core, call.said.message
    places = book.spellings(message.sender.issuer, message.address, message.sender)
    match call.argument.lower().split():
        case ["cancel", name]:
            try:
                await desk.cancel(core, name, places, message.sender)
            except ValueError as error:
                return escape(f"Not cancelled: {error}")
            return f"Cancelled {code(name)}."
    lines = [
        f"- {escape(f'{one}: {shorten(core.secrets.mask(one.prompt), 120)}')}"
        for one in await book.listing(core.store, places)
    ]
    return "\n".join([*lines, f"\n{USAGE}"]) if lines else "Nothing is scheduled here."
