"""Commands that start, stop and redo work."""

import json
import re
from dataclasses import replace

from gateway.commands.said import Invocation
from gateway.text.literals import escape, shorten
from session import steps
from session.transaction import Transaction
from turngate.events import TurnUndone
from turngate.messages import ToolCall

IN_BACKTICKS = re.compile(r"```(?:(?:ba|z)?sh\n)?(.+)```|`([^`]+)`", re.DOTALL)


def run(tx: Transaction, call: Invocation) -> str | None:
    command = call.argument
    if quoted := IN_BACKTICKS.fullmatch(command):  # formatting, which a shell would take for code
        command = (quoted[1] or quoted[2]).strip()
    if not command:
        return "Say what to run, as in `/run ls -l`."
    shell = ToolCall("", "shell", json.dumps({"command": command}, ensure_ascii=False))
    steps.accept(tx, replace(call.said.as_input(), call=shell))
    return None


def stop(tx: Transaction, _: Invocation) -> str | None:
    if not (tx.state.busy or tx.state.preferences.paused):
        return "Nothing is running."
    steps.stop(tx)
    return None


def pause(tx: Transaction, _: Invocation) -> str:
    tx.prefer(paused=True)
    return "Paused. I will finish the step that I am on, and start nothing until `/continue`."


def go_on(tx: Transaction, call: Invocation) -> str | None:
    if tx.state.preferences.paused:
        tx.prefer(paused=False)
        return "Going on."
    if tx.state.busy:
        return "I am not paused."
    steps.accept(tx, replace(call.said.as_input(), text="Continue."))
    return None


def undo(tx: Transaction, _: Invocation) -> str:
    if not tx.state.past:
        return "There is nothing to undo."
    asked = escape(shorten(tx.state.past[-1].inputs[0].fact.text, 80))
    tx.add(TurnUndone())
    return f"I have forgotten “{asked}” and my answer. Whatever my tools did stays done."


def retry(tx: Transaction, call: Invocation) -> str | None:
    if not tx.state.past:
        return "There is nothing to retry."
    inputs, me = tx.state.past[-1].inputs, call.said.message.sender.account
    # It runs with the rights of whoever retries it, so it must be their own words.
    if any(one.sender.account != me or one.fact.trigger for one in inputs):
        return "The last turn was not yours alone. Send `/undo`, then ask in your own words."
    tx.add(TurnUndone())
    for one in inputs:
        steps.accept(tx, replace(one.fact, held=False))
    return None
