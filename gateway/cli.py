"""The command line. It imports a command only when that is to run, so that --help is instant."""

import pkgutil
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from pathlib import Path
from typing import Any

from turngate.blocks import SetupError

ABOUT = "An AI agent in Slack, Discord and Telegram. With no command, it runs `serve`."
MANY: dict[str, Any] = {"action": "append", "default": []}


def main() -> int:
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "serve")
    parser = make_parser()
    if any("\udc80" <= char <= "\udcff" for char in "".join(arguments)):  # undecodable bytes
        parser.error("an argument is not valid text in this terminal's encoding")
    options = parser.parse_args(arguments)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        pkgutil.resolve_name(options.run)(options)
    except SetupError as error:
        print(f"turngate: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="turngate", description=ABOUT)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add_commands in (
        _add_serve,
        _add_setup,
        _add_access,
        _add_secrets_and_audit,
        _add_schedules,
        _add_operations,
    ):
        add_commands(commands)
    return parser


def _add_serve(commands: Any) -> None:
    add = _command(commands, "serve", "run the gateway", "gateway.serve:serve").add_argument
    channel = "start web, slack, discord or telegram, in place of the config's channels"
    add("--channel", type=str.lower, metavar="NAME", help=channel, **MANY)
    add("--owner", type=_owner, metavar="CHANNEL:ID", help="admit this person as an owner", **MANY)


def _add_setup(commands: Any) -> None:
    add = _command(
        commands, "init", "write or change a config", "gateway.admin.init:run"
    ).add_argument
    add("--channel", type=str.lower, metavar="NAME", help="set this one up", **MANY)
    add("--provider", type=str.lower, metavar="NAME")
    add("--model", metavar="NAME")
    add("--workspace", metavar="FOLDER")
    add("--owner", type=_owner, metavar="CHANNEL:ID", help="list this person as an owner", **MANY)
    add("--sandbox", action=BooleanOptionalAction, help="run commands in bubblewrap")
    add("--set", metavar="KEY=VALUE", help="any other setting, as in agent.max_steps=20", **MANY)
    add("--no-input", action="store_true", help="ask nothing; tokens come from their variables")

    _command(
        commands, "doctor", "find what is wrong, and say how to mend it", "gateway.admin.doctor:run"
    )

    actions, run = (
        _group(commands, "config", "check or show the config"),
        "gateway.admin.config:run",
    )
    _command(actions, "check", "say whether a start would accept it", run)
    _command(actions, "show", "print it merged, without secrets", run)
    _command(actions, "schema", "print its JSON Schema", run)


def _add_access(commands: Any) -> None:
    about = "admit someone by their code; with no code, list who waits and who was admitted"
    add = _command(commands, "pair", about, "gateway.admin.access:pair").add_argument
    add("code", nargs="?", metavar="CODE")
    add("--role", choices=("guest", "member", "owner"), default="member")
    add("--revoke", metavar="CHANNEL:ID", help="take back an admission, or a refusal")

    actions, run = (
        _group(commands, "permissions", "rules and grants"),
        "gateway.admin.access:permissions",
    )
    add = _command(actions, "explain", "name the rule that decides a call", run).add_argument
    add("tool", metavar="TOOL")
    add("arguments", metavar="ARGUMENTS", help="a JSON object, or just the command or the path")
    add("--as", dest="person", default="", metavar="WHO", help="an account or a person's name")
    add("--in", dest="place", default="", metavar="PLACE", help="as /whoami shows it")
    add("--agent", default="", metavar="NAME")
    _command(actions, "grants", "list the grants", run)
    _command(actions, "revoke", "end a grant", run).add_argument("id", metavar="ID")


def _add_secrets_and_audit(commands: Any) -> None:
    actions, run = _group(commands, "vault", "encrypted secrets"), "gateway.admin.vault:run"
    _command(actions, "set", "store a secret from a prompt or standard input", run).add_argument(
        "name"
    )
    _command(actions, "list", "list the names", run)
    _command(actions, "remove", "delete a secret", run).add_argument("name")

    about = "let a project's own config do more than ask and deny"
    add = _command(commands, "trust", about, "gateway.admin.trust:run").add_argument
    add("folder", nargs="?", type=Path, help="by default, the workspace")
    add("--yes", action="store_true", help="do not ask")
    add("--revoke", action="store_true", help="stop trusting it")

    actions, run = _group(commands, "audit", "the audit trail"), "gateway.admin.audit:run"
    add = _command(actions, "verify", "check that the trail is whole", run).add_argument
    add("--json", action="store_true", help="print the count and the last hash as an object")
    add = _command(actions, "show", "print the latest entries", run).add_argument
    add("--last", type=int, default=50, metavar="N")
    add("--json", action="store_true", help="one object to a line")


def _add_schedules(commands: Any) -> None:
    actions = _group(commands, "schedules", "prompts that run at set times")
    run = "gateway.admin.schedules:run"
    adding = _command(actions, "add", "make one", run)
    when, add = adding.add_mutually_exclusive_group(required=True), adding.add_argument
    when.add_argument("--cron", metavar="EXPRESSION", help='as in "0 9 * * mon-fri"')
    when.add_argument("--at", metavar="TIME", help='once, as in "2030-01-31 09:00"')
    add("name", metavar="NAME")
    add("prompt", metavar="PROMPT")
    add("--timezone", default="", metavar="ZONE", help="as in Europe/Paris")
    add("--to", required=True, metavar="PLACE", help="an account, or a place as /whoami shows it")
    add("--as", dest="person", default="", metavar="ACCOUNT", help="whose rights it has")
    _command(actions, "list", "list them", run)
    _command(actions, "remove", "cancel one", run).add_argument("name", metavar="NAME")


def _add_operations(commands: Any) -> None:
    actions = _group(commands, "service", "run under systemd or launchd")
    run = "gateway.admin.service:run"
    _command(actions, "install", "install and start the service", run)
    _command(actions, "status", "say whether it is running", run)
    _command(actions, "logs", "follow its log", run)
    _command(actions, "uninstall", "stop and remove it; the state stays", run)

    for name, about in {
        "backup": "copy the state to a file",
        "restore": "put a backup in its place",
    }.items():
        _command(commands, name, about, f"gateway.admin.backup:{name}").add_argument(
            "file", type=Path, metavar="FILE"
        )

    forgetting = _command(commands, "forget", "delete data for good", "gateway.admin.forget:run")
    whose = forgetting.add_mutually_exclusive_group(required=True)
    whose.add_argument("--session", metavar="ID", help="as /status shows it")
    whose.add_argument("--person", metavar="ACCOUNT", help="as /whoami shows it")
    forgetting.add_argument("--yes", action="store_true", help="do not ask")


def _group(commands: Any, name: str, about: str) -> Any:
    group = commands.add_parser(name, help=about, description=about)
    return group.add_subparsers(required=True, dest="action", metavar="ACTION")


def _command(commands: Any, name: str, about: str, run: str) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(name, help=about, description=about)
    parser.add_argument("--config", type=Path, metavar="FILE", help="read this file, not your own")
    parser.set_defaults(run=run)
    return parser


def _owner(text: str) -> tuple[str, str]:
    channel, _, user_id = text.partition(":")
    if not user_id.isalnum():
        raise ArgumentTypeError("write the channel and the user's id, as in telegram:1001")
    return channel.lower(), user_id
