"""What a Discord client shows for a message's Markdown.

Discord publishes no grammar. Its clients are built on simple-markdown, which tries each rule in
turn at every position, so this does the same. Markup that no rule takes is shown as it stands.
"""

import re
from collections.abc import Callable

EMOJI = {"smile": "😄", "b": "🅱️", "100": "💯", "x": "❌"}  # a few of the names that it replaces

LINE = r"(?<![^\n])"
RULES = {
    "fence": r"```(?:(?P<language>[\w+#.-]+)\n)?\n*(?P<inner>[^\n].*?)\n*```",
    "quote": LINE + r"(?P<inner>> [^\n]*(?:\n> [^\n]*)*)",
    "heading": LINE + r" *(?:#{1,3}|-#) +(?P<inner>[^\n]*?)#* *(?=\n|\Z)",
    "bullet": LINE + r"(?P<inner> *)[-*] ",
    "escape": r"\\(?P<inner>[^0-9A-Za-z\s])",
    "user": r"<@!?(?P<inner>\d+)>",
    "autolink": r"<(?P<inner>[^: >]+:/[^ >]+)>",
    "url": r"""(?P<inner>https?://[^\s<]+[^<.,:;"')\]\s])""",
    "link": r"\[(?P<inner>[^\[\]]*)\]\(<?https?://[^\s)>]*>?\)",
    "strong": r"\*\*(?P<inner>(?:\\.|[^\\])+?)\*\*(?!\*)",
    "underline": r"__(?P<inner>(?:\\.|[^\\])+?)__(?!_)",
    "stars": r"\*(?=\S)(?P<inner>(?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)",
    "underscores": r"_(?P<inner>(?:__|\\.|[^\\_])+?)_\b",
    "strike": r"~~(?P<inner>.+?)~~(?!_)",
    "spoiler": r"\|\|(?P<inner>.+?)\|\|",
    "code": r"(?P<ticks>`+)(?P<inner>.*?[^`])(?P=ticks)(?!`)",
    "emoji": rf":(?P<inner>{'|'.join(EMOJI)}):",
    "text": r"(?P<inner>.(?:(?!https?:)[^\W_])*)",
}
PATTERNS = {name: re.compile(rule, re.DOTALL) for name, rule in RULES.items()}
BLOCKS = {"quote", "heading", "bullet"}
CODE_PADDING = re.compile(r"^ (?= *`)|(` *) $")
UNFIT_LABEL = re.compile(r"https?://|[\U0001f000-\U0001faff]")


class Reader:
    def __init__(self, user_name: Callable[[str], str | None]) -> None:
        self.code: list[tuple[str, str]] = []
        self._user_name = user_name

    def read(self, source: str) -> str:
        return self._shown(source, set()).replace("\u200b", "").strip()

    def _shown(self, source: str, barred: set[str]) -> str:
        rules = [(name, pattern) for name, pattern in PATTERNS.items() if name not in barred]
        pieces, at = [], 0
        while at < len(source):
            name, found = next((n, m) for n, pattern in rules if (m := pattern.match(source, at)))
            pieces.append(self._piece(name, found, barred))
            at = found.end()
        return "".join(pieces)

    def _piece(self, rule: str, found: re.Match[str], barred: set[str]) -> str:
        inner = found["inner"]
        match rule:
            case "text" | "escape" | "autolink" | "url":
                return inner
            case "fence":
                self.code.append((found["language"] or "", inner))
                return inner
            case "code":
                return CODE_PADDING.sub(r"\1", inner)
            case "bullet":
                return f"{inner}• "
            case "user":
                return f"@{self._user_name(inner) or 'unknown-user'}"
            case "emoji":
                return EMOJI[inner]
            case "quote":
                return self._shown(re.sub("(?m)^> ", "", inner), barred | {"quote"})
            case "link" if UNFIT_LABEL.search(inner):
                return found[0]
            case "link":
                return self._shown(inner, barred | BLOCKS | {"escape"})
        return self._shown(inner, barred | BLOCKS)
