"""`turngate init`: writes a first config, or changes what is asked in the one that is there."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Callable

from gateway.admin import config_trial
from gateway.admin.init_console import Console
from gateway.admin.init_draft import Draft
from gateway.admin.init_steps import Steps
from gateway.registry import FLOORS
from turngate.blocks import SetupError

Questions = dict[str, Callable[[], None]]


def run(options: Namespace) -> None:
    with config_trial.masking() as secrets:
        console = Console(secrets, interactive=sys.stdin.isatty() and not options.no_input)
        draft = Draft(options.config, secrets)
        try:
            _gather(Steps(console, draft), options)
            wrote = draft.save()
        except SetupError as error:
            raise SetupError(f"{error}\nNothing was changed.") from None
        console.say(f"\nWrote {draft.path}." if wrote else f"\n{draft.path} needs no change.")
        if wrote:
            _say_what_is_next(console, draft, options)


def _gather(steps: Steps, options: Namespace) -> None:
    """A first run asks for all that the flags leave open. A later one with flags asks no more."""
    questions: Questions = {
        "channel": steps.channel,
        "provider": lambda: steps.provider(model=options.model or ""),
        "workspace": steps.workspace,
        "sandbox": steps.sandbox,
    }
    flagged = _follow_flags(steps, options)
    if steps.console.interactive and steps.draft.is_new:
        for name, question in questions.items():
            if name not in flagged:
                steps.console.say()
                question()
    elif steps.console.interactive and not flagged:
        steps.console.say(f"Changing {steps.draft.path}.")
        while (name := steps.console.choose("\nChange", [*questions, "done"], "done")) != "done":
            questions[name]()


def _follow_flags(steps: Steps, options: Namespace) -> set[str]:
    for assignment in options.set:  # first, since a token's check goes where these say
        steps.assignment(assignment)
    for name in dict.fromkeys(options.channel):
        steps.channel(name)
    for channel, user_id in options.owner:
        steps.owner(channel, user_id)
    if options.provider:
        steps.provider(options.provider, options.model or "")
    elif options.model:
        steps.model(options.model)
    if options.workspace:
        steps.workspace(options.workspace)
    if options.sandbox is not None:
        steps.sandbox(options.sandbox)
    flags = "set", "channel", "owner", "provider", "model", "workspace", "sandbox"
    return {name for name in flags if getattr(options, name) not in (None, [], "")}


def _say_what_is_next(console: Console, draft: Draft, options: Namespace) -> None:
    flag = f" --config {shlex.quote(str(draft.path))}" if options.config else ""
    if draft.variables:
        console.say(f"It refers to {', '.join(draft.variables)}, which the gateway needs too.")
    console.say(
        f"Start it with `turngate{flag}`."
        if draft.is_new
        else "Restart or reload the gateway to apply it."
    )
    channels = draft.written("channels") or {}
    if any(name != FLOORS["channel"] and "owners" not in channels[name] for name in channels):
        console.say(
            "If it has no owner, the gateway prints a code. Send that to the bot to be one."
        )
    console.say(f"If the bot stays silent, run `turngate doctor{flag}`.")
