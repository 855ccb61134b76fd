"""The command line. It imports the gateway only when that is to run, so that --help is instant."""

import argparse
import sys
from pathlib import Path

from turngate.blocks import SetupError


def main() -> int:
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "serve")
    options = _parser().parse_args(arguments)
    try:
        from gateway.serve import serve

        serve(options.config, options.channel, options.owner)
    except SetupError as error:
        print(f"turngate: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    about = "An AI agent in Slack, Discord and Telegram. With no command, it runs `serve`."
    parser = argparse.ArgumentParser(prog="turngate", description=about)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    serve = commands.add_parser("serve", help="run the gateway", description="Run the gateway.")
    serve.add_argument("--config", type=Path, metavar="FILE", help="read this file, not your own")
    serve.add_argument(
        "--channel",
        action="append",
        default=[],
        type=str.lower,
        metavar="NAME",
        help="start web, slack, discord or telegram, in place of the config's channels; repeatable",
    )
    serve.add_argument(
        "--owner",
        action="append",
        default=[],
        type=_owner,
        metavar="CHANNEL:ID",
        help="admit this person as an owner, as in telegram:1001; repeatable",
    )
    return parser


def _owner(text: str) -> tuple[str, str]:
    channel, _, user_id = text.partition(":")
    if not user_id.isalnum():
        raise argparse.ArgumentTypeError("write the channel and the user's id, as in telegram:1001")
    return channel.lower(), user_id
