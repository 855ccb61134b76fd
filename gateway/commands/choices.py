"""Commands that choose something for this conversation."""

from collections.abc import Collection

from gateway.commands.said import Invocation
from gateway.registry import FLOORS
from gateway.text.literals import code
from session.transaction import Transaction

DEFAULT = "default"
MAX_MODEL_CHARS = 200
VERBOSE = {
    "off": "I will show no progress.",
    "steps": "I will show the step that I am on, when work takes a while.",
    "full": "I will list each tool call, when work takes a while, and leave the list up.",
}
LISTEN = {
    "all": "I will answer every message here.",
    "mention": "I will answer here only when mentioned.",
}


def model(tx: Transaction, call: Invocation) -> str:
    providers = call.core.setup.assembly.providers
    match call.argument.split():
        case []:
            others = f", or `/model PROVIDER NAME` with {_either(providers)}" * (len(providers) > 1)
            return f"The model is {_model(tx)}. Change it with `/model NAME`{others}."
        case [word] if word.lower() == DEFAULT:
            tx.prefer(provider="", model="")
        case _ if len(call.argument) > MAX_MODEL_CHARS:
            return "That is too long for a model's name."
        case [provider, *name] if provider.lower() in providers and len(name) < 2:
            provider = provider.lower()
            tx.prefer(provider=provider, model="".join(name) or providers[provider].default_model)
        case [_] if tx.agent.provider == FLOORS["provider"]:
            return (
                "No provider is set up. Set `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`, and restart."
            )
        case [name]:
            tx.prefer(provider=tx.agent.provider, model=name)
        case _:
            return f"Write `/model NAME`, or `/model PROVIDER NAME` with {_either(providers)}."
    return f"From the next turn the model is {_model(tx)}. `/model default` goes back."


def mode(tx: Transaction, call: Invocation) -> str:
    modes = call.core.setup.assembly.modes
    if (name := call.argument.lower()) not in modes:
        return f"The mode is {code(tx.agent.mode)}. It can be {_either(modes)}."
    tx.prefer(mode=name)
    return f"From the next turn the mode is {code(name)}."


def verbose(tx: Transaction, call: Invocation) -> str:
    if (level := call.argument.lower()) not in VERBOSE:
        return f"{VERBOSE[tx.state.preferences.verbose]} Choose {_either(VERBOSE)}."
    tx.prefer(verbose=level)
    return VERBOSE[level]


def listen(tx: Transaction, call: Invocation) -> str:
    if call.said.message.address.direct:
        return "In a direct chat I answer every message."
    if (choice := call.argument.lower()) not in LISTEN:
        return "Write `/listen all` or `/listen mention`."
    tx.prefer(listen=choice, listen_since=call.said.message.sent_at)
    return LISTEN[choice]


def _model(tx: Transaction) -> str:
    return code(f"{tx.agent.provider} {tx.agent.model}".strip())


def _either(names: Collection[str]) -> str:
    return " or ".join(map(code, names))
