"""`subprocess`: limits that stop a runaway program. It still has the gateway's own rights."""

import os
import resource
from collections.abc import Sequence

from turngate.blocks import Block, NoSettings
from turngate.isolators import Confinement, Isolator
from turngate.tools import Needs

KIB = 1024  # the unit of `ulimit -d`

# Data is limited, not address space, of which Node, Go and Java reserve far more than they use.
LIMITS = 'ulimit -c 0 && ulimit -d "$1" && ulimit -t "$2" && shift 2 && exec "$@"'


class Limited:
    def describe(self, needs: Needs) -> str:
        return "not sandboxed, memory limited"

    def check(self) -> None:
        """It works everywhere."""

    def wrap(self, argv: Sequence[str], confinement: Confinement) -> Sequence[str]:
        return limited(argv, confinement.needs)


def limited(argv: Sequence[str], needs: Needs) -> list[str]:
    """The gateway keeps the clock. Processor time is for a process that has left its reach."""
    memory = _within_ours(resource.RLIMIT_DATA, needs.memory_mib * KIB * KIB)
    seconds = _within_ours(resource.RLIMIT_CPU, needs.seconds * (os.cpu_count() or 1) + 1)
    return ["/bin/sh", "-c", LIMITS, "sh", str(memory // KIB), str(seconds), *argv]


def _within_ours(kind: int, wanted: int) -> int:
    _, ceiling = resource.getrlimit(kind)
    return wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)


BLOCK: Block[NoSettings, Isolator] = Block(NoSettings, lambda _: Limited())
