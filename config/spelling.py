"""What someone may have meant."""

import difflib
from collections.abc import Collection


def nearest(word: str, known: Collection[str]) -> str | None:
    by_lower = {one.lower(): one for one in known}
    swapped = [one for one in by_lower if sorted(one) == sorted(word.lower())]
    close = swapped or difflib.get_close_matches(word.lower(), by_lower, n=1)
    return by_lower[close[0]] if close else None


def suggest(word: str, known: Collection[str]) -> str:
    if close := nearest(word, known):
        return f'Did you mean "{close}"?'
    return f"The choices are: {', '.join(sorted(known))}." if known else "It takes no settings."
