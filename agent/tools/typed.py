"""A tool made of two functions and a dataclass, which gives both its schema and its validation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import from_json

from turngate.blocks import Block, NoSettings
from turngate.tools import Intent, Needs, Sending, Tool, ToolContext, ToolError, ToolSpec, Workspace

MAX_PROBLEMS = 5  # of one call's arguments, told to the model


class Arguments:
    """Base of the argument dataclasses. A field that we ignored would mislead the model."""

    __pydantic_config__ = ConfigDict(extra="forbid")


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class TypedTool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    intent: Callable[[A, Workspace], Intent]
    perform: Callable[[A, ToolContext], Awaitable[str | Sending]] | None = (
        None  # not for a question
    )
    idempotent: bool = False
    needs: Needs | None = None

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self._adapter.json_schema()
        for part in (schema, *schema["properties"].values()):
            del part["title"]
        return ToolSpec(self.name, self.description, schema, self.idempotent, self.needs)

    def inspect(self, arguments: str, workspace: Workspace) -> Intent:
        return self.intent(self._parse(arguments), workspace)

    async def run(self, arguments: str, context: ToolContext) -> str | Sending:
        if self.perform is None:
            raise ToolError(f"Only a person can answer {self.name}.")
        return await self.perform(self._parse(arguments), context)

    def block(self) -> Block[NoSettings, Tool]:
        return Block(NoSettings, lambda _: self)

    @cached_property
    def _adapter(self) -> TypeAdapter[A]:
        return TypeAdapter(self.arguments)

    def _parse(self, arguments: str) -> A:
        try:
            return self._adapter.validate_python(_given_fields(arguments))
        except ValidationError as error:
            problems = (
                f"{each['loc'][0]}: {each['msg']}" for each in error.errors()[:MAX_PROBLEMS]
            )
            raise ToolError(f"Invalid arguments. {'; '.join(problems)}.") from error


def _given_fields(arguments: str) -> dict[str, Any]:
    try:
        fields = from_json(arguments.encode() or b"{}")
    except ValueError as error:
        raise ToolError(f"The arguments are not valid JSON: {error}.") from error
    if not isinstance(fields, dict):
        raise ToolError("The arguments must be a JSON object.")
    # Models often send null for a field that they mean to leave out.
    return {name: value for name, value in fields.items() if value is not None}
