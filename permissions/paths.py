"""A rule's `path`: read narrowly where it allows, and broadly where it restricts."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path, PurePosixPath

from wcmatch import glob

from permissions.matching import fold, is_glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE
_Tree = dict[str, "_Tree"]


def tidy(pattern: str) -> str:
    path = PurePosixPath(Path(pattern).expanduser() if pattern.startswith("~/") else pattern)
    if ".." in path.parts or pattern.startswith("!"):
        raise ValueError(f"the path {pattern!r} would match nothing: `..` and `!` are not read.")
    return str(path) if path.parts else "**"


def names_of(path: Path, root: Path) -> list[str]:
    """A path as an absolute pattern sees it, and as a relative one does."""
    whole, inside = str(path), f"{root}/".replace("//", "/")
    if path == root:
        return [whole, ""]
    return [whole, whole.removeprefix(inside)] if whole.startswith(inside) else [whole]


def _compile(patterns: Iterable[str]) -> re.Pattern[str]:
    """It is matched against a name with a final slash, so that `a/**` takes in `a` itself."""
    choices = []
    for pattern in patterns:
        side = "" if pattern.startswith("/") else "(?!/.)"
        choices += [side + one for one in glob.translate(pattern, flags=_FLAGS)[0]]
    return re.compile("|".join(choices) or "(?!)")


class NarrowPaths:
    """Covers a real path, letter for letter."""

    def __init__(self, patterns: Iterable[str]) -> None:
        tidied = [tidy(pattern) for pattern in patterns]
        self._literal = frozenset(one for one in tidied if not is_glob(one))
        self._files = _compile(tidied)
        self._folders = _compile(one for one in tidied if f"/{one}".endswith("/**"))

    def covers(self, names: list[str], *, folder: bool) -> bool:
        """A folder is covered only together with all that is in it."""
        regex = self._folders if folder else self._files
        return any(regex.match(f"{name}/") for name in names)

    def spells_out(self, names: list[str]) -> bool:
        return not self._literal.isdisjoint(names)


class BroadPaths:
    """Catches a path and all under it. A pattern without a slash holds at any depth."""

    def __init__(self, patterns: Iterable[str]) -> None:
        folded = {fold(tidy(one)): "/" in one.rstrip("/") for one in patterns}
        self._regex = _compile(
            f"{'' if anchored else '**/'}{one.rstrip('/')}/**" for one, anchored in folded.items()
        )
        # Most rules are about other paths, and a search for plain text is the fastest way to tell.
        starts = [re.split(r"[*?[{\\]", one)[0] for one in folded]
        self._start = os.path.commonprefix(starts)  # noqa: RUF071 - letter by letter is meant

    def catches(self, spellings: str) -> bool:
        return self._start in spellings and any(map(self._regex.match, spellings.split("\0")))


class Anchors:
    """The plain names that patterns start with. Any of them may be a link to somewhere else."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._relative: _Tree = {}
        self._absolute: _Tree = {}
        for pattern in map(tidy, patterns):
            tree = self._absolute if pattern.startswith("/") else self._relative
            for part in takewhile(lambda one: not is_glob(one), pattern.strip("/").split("/")):
                tree = tree.setdefault(fold(part), {})

    def links(self, root: Path) -> dict[Path, Path]:
        """Where each such link leads at present."""
        return dict([*_links(str(root), self._relative), *_links("/", self._absolute)])


def _links(folder: str, tree: _Tree) -> Iterator[tuple[Path, Path]]:
    if not tree:
        return
    try:
        with os.scandir(folder) as entries:
            named = [entry for entry in entries if fold(entry.name) in tree]
    except OSError:  # not there, or no folder
        return
    for entry in named:
        if entry.is_symlink():
            yield Path(entry), Path(os.path.realpath(entry))
        yield from _links(entry.path, tree[fold(entry.name)])


def spellings(paths: Iterable[Path], root: Path, links: dict[Path, Path]) -> str:
    """All the names by which `BroadPaths` may know these paths, with NUL between them."""
    names = {f"{fold(name)}/" for path in paths for name in names_of(path, root)}
    for link, target in links.items():
        start = fold(f"{target}/")
        for rest in [name.removeprefix(start) for name in names if name.startswith(start)]:
            names.update(f"{fold(name)}/{rest}" for name in names_of(link, root))
    return "\0".join(names)
