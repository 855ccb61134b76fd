"""The state as one .tar.gz file. All of this blocks."""

import fcntl
import gzip
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from permissions.audit.trail import Trail
from session.stores import sqlite_file
from turngate.stores import StoreError

SETTLED = ("uploads", "vault", "trust")  # folders that need not be copied at the store's instant
CONTENTS = (sqlite_file.NAME, "audit", *SETTLED)
COMPRESSION = 3  # of 9: text shrinks almost as much, in a fraction of the time
CHUNK_BYTES = 2**20


class Unusable(Exception):
    """It is not a backup, or it is damaged."""


def pack(state: Path, file: Path) -> None:
    """The file appears whole or not at all."""
    with TemporaryDirectory(prefix=".turngate-", dir=file.parent) as scratch:
        frozen, draft = Path(scratch), Path(scratch, "draft")
        _freeze(state, frozen)
        draft.touch(0o600)
        with draft.open("wb") as out:
            with tarfile.open(fileobj=out, mode="w:gz", compresslevel=COMPRESSION) as tar:
                for name in CONTENTS:
                    root = state if name in SETTLED else frozen
                    for path in _files(root / name):
                        tar.add(path, str(path.relative_to(root)))
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)


def unpack(file: Path, into: Path) -> None:
    """Makes only private, plain files, and only where a backup has them."""
    try:
        with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                _extract(tar, member, into)
            while stream.read(CHUNK_BYTES):  # the checksum is at the very end
                pass
        sqlite_file.verify(into)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, StoreError) as error:
        raise Unusable(str(error)) from None


def _freeze(state: Path, into: Path) -> None:
    """The store knows where the audit trail ends, so the trail stands still while both are read."""
    trail = Trail(state).path
    with ExitStack() as stack:
        if audited := trail.exists():
            fcntl.flock(stack.enter_context(trail.open("rb")), fcntl.LOCK_EX)
        sqlite_file.snapshot(state, into)
        if audited:
            shutil.copytree(trail.parent, into / trail.parent.name)
    sqlite_file.verify(into)


def _files(top: Path) -> Iterator[Path]:
    return (one for one in (top, *sorted(top.rglob("*"))) if one.is_file() and not one.is_symlink())


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, into: Path) -> None:
    parts = PurePosixPath(member.name).parts
    belongs = member.isfile() and parts and parts[0] in CONTENTS and ".." not in parts
    if not (belongs and (source := tar.extractfile(member))):
        raise Unusable(f"it holds {member.name!r}, which no backup does")
    for depth in range(1, len(parts)):
        into.joinpath(*parts[:depth]).mkdir(0o700, exist_ok=True)
    path = into.joinpath(*parts)
    path.touch(0o600, exist_ok=False)
    with path.open("wb") as out:
        shutil.copyfileobj(source, out, CHUNK_BYTES)
        out.flush()
        os.fsync(out.fileno())
