"""Secrets that one tool may borrow by name, for one call, without the model seeing them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from config.secrets import MIN_LENGTH
from config.tables import Reader
from gateway.processes import INHERITED, NON_INTERACTIVE
from turngate.blocks import setting
from turngate.tools import ToolError

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True, slots=True)
class Loan:
    value: str = setting(secret=True, token=False)
    tool: str = "shell"


class Lending:
    def __init__(self, reader: Reader, tables: Mapping[str, object]) -> None:
        self.loans = {name: _read(reader, name, table) for name, table in tables.items()}

    def borrow(self, tool: str, names: Iterable[str]) -> dict[str, str]:
        """The variables for one call."""
        offered = {name: loan.value for name, loan in self.loans.items() if loan.tool == tool}
        try:
            return {name: offered[name] for name in names}
        except KeyError as name:
            choices = ", ".join(offered) or "none"
            raise ToolError(
                f"No secret {name} is lent to {tool}. It may borrow: {choices}."
                " The owner can lend one under [lend] in the config."
            ) from None

    def instructions(self) -> str:
        if not self.loans:
            return ""
        offers = ", ".join(f"{name} ({loan.tool})" for name, loan in sorted(self.loans.items()))
        return (
            "A call that lists a secret's name in `secrets` gets it as an environment variable,"
            f" whose value you never see. These can be borrowed, each by one tool: {offers}."
        )


def _read(reader: Reader, name: str, table: object) -> Loan:
    key = f"lend.{name}"
    if not VARIABLE.fullmatch(name):
        raise reader.error(key, "name it as a variable, with letters, digits and _.")
    if name in INHERITED or name in NON_INTERACTIVE:
        raise reader.error(key, "every command has this variable already. Choose another name.")
    loan = reader.read(Loan, key, table)
    if len(loan.value) < MIN_LENGTH:
        raise reader.error(
            f"{key}.value", f"too short to be masked. Use {MIN_LENGTH} characters or more."
        )
    return loan
