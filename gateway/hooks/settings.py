"""A `[hooks.NAME]` table."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from config.settings import Count, Name, listed
from config.tables import suggest
from gateway import triggers
from gateway.hooks import payload
from gateway.hooks.schemes import SCHEMES
from gateway.setup import Setup
from turngate.blocks import setting

MAX_BYTES = 2**20  # as much as the listener is sure to read
MIN_SECRET_CHARS = 12  # a shorter one is not masked, and can be guessed


@dataclass(frozen=True, slots=True)
class HookSettings:
    verify: Name
    to: str
    prompt: str
    secret: str = setting(secret=True, token=False)
    when: dict[str, Any] = field(default_factory=dict)
    tools: Annotated[tuple[Name, ...], BeforeValidator(listed)] = ()
    per_minute: Count = 30
    max_bytes: Annotated[int, Field(gt=0, le=MAX_BYTES)] = MAX_BYTES
    signature_header: str = ""  # like the next, in place of the scheme's own
    id_header: str = ""


def read(setup: Setup, name: str) -> HookSettings:
    key, reader = f"hooks.{name}", setup.config.reader
    hook = reader.read(HookSettings, key, setup.config.hooks[name])
    if not (scheme := SCHEMES.get(hook.verify)):
        hint = suggest(hook.verify, SCHEMES)
        raise reader.error(f"{key}.verify", f'there is no scheme "{hook.verify}". {hint}')
    if len(hook.secret) < MIN_SECRET_CHARS:
        cause = f"it needs {MIN_SECRET_CHARS} characters or more. `openssl rand -hex 24` makes one."
        raise reader.error(f"{key}.secret", cause)
    with triggers.blaming(setup, key):
        triggers.check_name(name)
    with triggers.blaming(setup, f"{key}.tools"):
        triggers.check_tools(setup, hook.tools)
    with triggers.blaming(setup, f"{key}.prompt"):
        payload.check_template(hook.prompt)
    with triggers.blaming(setup, f"{key}.to"):
        place = triggers.place_of(setup, hook.to)
    return replace(
        hook,
        to=place,
        signature_header=hook.signature_header or scheme.signature_header,
        id_header=hook.id_header or scheme.id_header,
    )
