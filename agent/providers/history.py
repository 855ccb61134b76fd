"""Repairs that make any history acceptable. A model can write what no API will take back."""

import re
from typing import Any

from pydantic_core import from_json

from turngate.messages import ToolCall, ToolResult

Json = dict[str, Any]

EMPTY = "(empty message)"
MAX_NAME_CHARS = 64
_NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]")


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def user_text(text: str) -> str:
    return EMPTY if is_blank(text) else text


def result_text(result: ToolResult) -> str:
    if not is_blank(result.text):
        return result.text
    return "(no output)" if result.status == "output" else f"({result.status})"


def call_name(call: ToolCall) -> str:
    return _NOT_IN_NAMES.sub("_", call.name[:MAX_NAME_CHARS]) or "_"


def call_arguments(call: ToolCall) -> Json:
    """Empty unless they are a JSON object. The call's result tells the model what was wrong."""
    try:
        arguments = from_json(call.arguments, allow_inf_nan=False)
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}
