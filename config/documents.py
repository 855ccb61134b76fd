"""From a file to its tables."""

import tomllib
from pathlib import Path
from typing import Any

from config import private
from turngate.blocks import SetupError

MAX_BYTES = 2**20


def read(path: Path, limit: int = MAX_BYTES) -> bytes | None:
    content = private.read(path, limit + 1)
    if content and len(content) > limit:
        raise SetupError(f"{path}: this file may hold {limit // 1024:,} KiB at most.")
    return content


def parse(path: Path, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SetupError(f"{path}: this is not UTF-8. Save it again in that encoding.") from None
    except (ValueError, RecursionError) as error:
        raise SetupError(
            f"{path}: not valid TOML: {error}. Each line is key = value, with text in straight"
            ' "quotes". A name with an accent or a space needs them too, as in [agents."café"].'
        ) from None
