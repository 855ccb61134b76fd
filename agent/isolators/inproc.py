"""`inproc`: a program runs as it is, with the gateway's own rights."""

from collections.abc import Sequence

from turngate.blocks import Block, NoSettings
from turngate.isolators import Confinement, Isolator
from turngate.tools import Needs


class Unconfined:
    def describe(self, needs: Needs) -> str:
        return "not sandboxed"

    def check(self) -> None:
        """It works everywhere."""

    def wrap(self, argv: Sequence[str], confinement: Confinement) -> Sequence[str]:
        return argv


BLOCK: Block[NoSettings, Isolator] = Block(NoSettings, lambda _: Unconfined())
