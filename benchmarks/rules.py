"""How long it takes to decide one call against 1,000 rules: `python benchmarks/rules.py`."""

import json
import statistics
import tempfile
import timeit
from functools import partial
from pathlib import Path

from permissions.rules import Request, Rule, Rulebook
from permissions.workspace import Folder
from turngate.tools import Intent

RULES = 1000
RUNS = 500
COMMANDS = ("git status", "git log -5 | head -3 && sudo env sh -c 'tool7 run'")


def rule(n: int) -> Rule:
    return (
        Rule("allow", "shell", command=(f"tool{n} run *",)),
        Rule("deny", "shell", command=(f"{'git' if n % 50 == 1 else f'tool{n}'} drop{n}",)),
        Rule("ask", "shell", command=(f"deploy{n}",), people=(f"person{n}",)),
        Rule("allow", "write", path=(f"src/part{n}/**",)),
        Rule("deny", "read", path=(f"private/part{n}/**",)),
    )[n % 5]


def main() -> None:
    book = Rulebook(rule(n) for n in range(RULES))
    with tempfile.TemporaryDirectory() as folder:
        workspace = Folder(Path(folder), [])
        file = workspace.root / "src/main.py"
        calls = [
            ("read", {"path": "src/main.py"}, Intent("src/main.py", reads=file)),
            ("write", {"path": "src/main.py"}, Intent("src/main.py", writes=file)),
            *(("shell", {"command": code}, Intent(code, command=code)) for code in COMMANDS),
        ]
        for tool, arguments, intent in calls:
            decide = partial(book.decide, Request(tool, json.dumps(arguments), intent, workspace))
            median = statistics.median(timeit.repeat(decide, number=1, repeat=RUNS))
            print(f"{median * 1000:.2f} ms  {decide().verdict:5}  {tool} {intent.title}")


if __name__ == "__main__":
    main()
