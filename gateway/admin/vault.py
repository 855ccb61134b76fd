"""`turngate vault`. It reads no config, which may well name a secret that is yet to be set."""

import os
import sys
from argparse import Namespace
from getpass import getpass

from config.places import Places
from config.secrets import MIN_LENGTH
from config.vault import Vault, check_name
from turngate.blocks import SetupError

MAX_BYTES = 2**16  # room for a certificate chain


def run(options: Namespace) -> None:
    vault = Vault(Places.find(os.environ), os.environ)
    names = vault.names()  # a wrong key shows before anything is typed
    if options.action == "list":
        for name in names:
            print(name)
        if not names:
            print("The vault is empty. Add to it with `turngate vault set NAME`.", file=sys.stderr)
    elif options.action == "remove":
        vault.remove(options.name)
        print(f"Removed {options.name}.")
    else:
        _set(vault, options.name, "Replaced" if options.name in names else "Stored")


def _set(vault: Vault, name: str, verb: str) -> None:
    check_name(name)
    try:
        value = getpass(f"Value of {name} (hidden): ") if sys.stdin.isatty() else _piped()
    except EOFError:
        value = ""
    except UnicodeDecodeError:
        raise SetupError("The value is not UTF-8 text. Encode it first, as with base64.") from None
    if not value.strip():
        raise SetupError("The value is empty, so nothing was stored.")
    vault.set(name, value)
    print(f'{verb} {name}. In the config, write "${{vault:{name}}}".')
    if len(value) < MIN_LENGTH:
        print(f"It is under {MIN_LENGTH} characters, so it cannot be masked.", file=sys.stderr)


def _piped() -> str:
    data = sys.stdin.buffer.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise SetupError(f"A secret may hold {MAX_BYTES // 1024} KiB at most.")
    text = data.decode("utf-8-sig")
    return text.removesuffix("\r\n" if text.endswith("\r\n") else "\n")
