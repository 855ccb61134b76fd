"""The `[operations]` table."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from config.files import Config


@dataclass(frozen=True, slots=True)
class OperationsSettings:
    port: Annotated[int, Field(ge=0, le=65535)] | None = None  # 0 takes any that is free
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"  # an empty one would mean all
    retention_days: Annotated[int, Field(ge=1)] | None = None

    @classmethod
    def of(cls, config: Config) -> "OperationsSettings":
        return config.reader.read(cls, "operations", config.operations)
