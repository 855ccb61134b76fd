"""Decides what a message is."""

import difflib
import re
from dataclasses import replace

from gateway.commands.said import Invocation, Said
from gateway.commands.table import ALIASES, COMMANDS, Command
from gateway.core import Core
from session import steps
from session.session import Session
from session.transaction import Move, Transaction
from turngate.events import CommandReceived, NoticeGiven

STALE_SECONDS = 24 * 3600  # the writer of an older message may no longer want it done

INVOCATION = re.compile(r"[/!]([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)


async def plan(core: Core, session: Session, said: Said) -> Move:
    message = said.message
    found = INVOCATION.fullmatch(message.text)
    name, argument = (found[1].lower(), found[2] or "") if found else ("", "")
    command = COMMANDS.get(name := ALIASES.get(name, name))
    call, stale = Invocation(core, said, argument, session), _is_stale(core.clock.now(), said)
    answered = message.edited or (said.reply is not None and name != "stop")
    if command and command.ahead and said.role >= command.needs and not (stale or answered):
        call = replace(call, found=await command.ahead(call))

    def move(tx: Transaction) -> None:
        tx.begin()
        tx.prefer(agent=core.setup.routes.agent(message.sender.issuer, message.address))
        if message.edited:
            steps.edit(tx, message.id, message.text)
            return
        if answered:
            reply = said.reply or ""
        elif command:
            reply = _carry_out(tx, name, command, call, stale) or ""
        # Anything else that begins with a slash, such as "/tmp is full", is for the agent.
        elif name and (close := difflib.get_close_matches(name, COMMANDS, n=1, cutoff=0.8)):
            reply = f"There is no command `/{name}`. Did you mean `/{close[0]}`?"
            reply += " To send that to me as a message, leave out the slash." * bool(argument)
        else:
            reply = _prompt(tx, said, stale, core.setup.patience)
        if reply:
            tx.add(NoticeGiven(reply))

    return move


def _carry_out(
    tx: Transaction, name: str, command: Command, call: Invocation, stale: bool
) -> str | None:
    if name != "run" or stale:  # else it is stored as an input
        tx.add(CommandReceived(call.said.message.text))
    if call.said.role < command.needs:
        return f"{call.said.role.name.title()}s cannot use `/{name}`."
    if stale:
        return f"I skipped `/{name}`, which was sent over a day ago."
    if call.argument and not (command.argument or name in ("stop", "help")):
        return f"`/{name}` takes no text, so I did nothing. Send it alone, then the rest."
    if command.when_idle and tx.state.busy:
        return f"I am busy. Send `/stop` first, or use `/{name}` when I am done."
    return command.act(tx, call)


def _prompt(tx: Transaction, said: Said, stale: bool, patience: float) -> str:
    if not (said.message.text or said.message.attachments or said.quoted or said.needs):
        return "There is nothing in that message that I can read. Write what you need, or `/help`."
    if stale:
        steps.hold(tx, said.as_input(), "This was sent over a day ago. Act on it now?", patience)
    else:
        steps.accept(tx, said.as_input())
    return ""


def _is_stale(now: float, said: Said) -> bool:
    return now - said.message.sent_at > STALE_SECONDS
