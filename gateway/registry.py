"""Blocks by kind and name. One is imported only when it is looked up."""

import pkgutil
from typing import Any

from config.tables import suggest
from turngate.blocks import Block

# The floor of each kind: always there, and never shadowed.
FLOORS = {
    "provider": "none",
    "mode": "default",
    "event_store": "sqlite",
    "channel": "web",
    "isolator": "inproc",
    "audit_sink": "local",
    "tunnel_provider": "localhost",
}

BUILT_IN = {
    "provider": ("agent.providers", "none anthropic openai"),
    "mode": ("agent.modes", "default"),
    "event_store": ("session.stores", "sqlite memory"),
    "channel": ("channels", "web slack discord telegram"),
    "isolator": ("agent.isolators", "inproc subprocess bubblewrap"),
    "audit_sink": ("permissions.audit", "local otlp"),
    "tunnel_provider": ("tunnels", "localhost ngrok cloudflared tailscale ssh manual"),
    "tool": ("agent.tools", "shell read write edit glob grep send_file ask_user schedule"),
}


class NoSuchBlock(LookupError):
    pass


class Registry:
    def __init__(self) -> None:
        self._entries: dict[str, dict[str, str]] = {
            kind: {name: f"{package}.{name}:BLOCK" for name in names.split()}
            for kind, (package, names) in BUILT_IN.items()
        }

    def add(self, kind: str, name: str, location: str) -> None:
        """`location` is "module:attribute". Nothing changes until the config names the block."""
        if name in self._entries[kind]:
            raise ValueError(f'the {kind} "{name}" exists, and cannot be replaced')
        self._entries[kind][name] = location

    def remove(self, kind: str, name: str) -> None:
        if name == FLOORS.get(kind):
            raise ValueError(f'the {kind} "{name}" is a floor, and cannot be removed')
        del self._entries[kind][name]

    def __contains__(self, kind_and_name: tuple[str, str]) -> bool:
        return kind_and_name[1] in self._entries[kind_and_name[0]]

    def block(self, kind: str, name: str) -> Block[Any, Any]:
        if (kind, name) not in self:
            raise NoSuchBlock(f'there is no {kind} "{name}". {suggest(name, self._entries[kind])}')
        block: Block[Any, Any] = pkgutil.resolve_name(self._entries[kind][name])
        return block
