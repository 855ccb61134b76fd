"""Child processes that cannot outlive their call, or the gateway.

Each program leads a process group of its own, which we kill when the call ends for any reason.
A gateway that is itself killed has no time for that, so the group also holds a watcher, blocked on
a pipe whose other end only the gateway has: the lifeline. However the gateway dies, the system
closes that end, and the watcher kills the group.
"""

import asyncio
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

from turngate.tools import Finished, ToolError

MAX_OUTPUT_BYTES = 4 * 1024 * 1024  # half from the start, half from the end
SEAM_BYTES = 64 * 1024  # dropped on each side of the cut; longer than any key or token
PIPE_BYTES = 1024 * 1024  # the most that a pipe can hold: Linux's default pipe-max-size
REAP_SECONDS = 2.0  # a killed process lingers only if it is stuck in the kernel or not ours to kill
REAP_POLL_SECONDS = 0.002

INHERITED = frozenset(
    {"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE"}
    | {"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR"}
)
NON_INTERACTIVE = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
}

# The lifeline arrives as standard input. The watcher starts in a subshell, so that it is no child
# for the program to wait on, and ignores the signals that a script may send to its own group.
WRAPPER = """\
exec 3<&0 </dev/null
(trap '' HUP INT QUIT TERM; { read -r _ <&3; kill -s KILL 0; } &) >/dev/null 2>&1 || exit
exec "$@" 3<&-
"""


class ChildProcesses:
    """Programs get the harmless part of `environ`, and all of `extra`."""

    def __init__(
        self,
        environ: Mapping[str, str],
        extra: Mapping[str, str] | None = None,
        mask: Callable[[str], str] = str,
    ) -> None:
        inherited = {name: value for name, value in environ.items() if name in INHERITED}
        self._environ = {**inherited, **NON_INTERACTIVE, **(extra or {})}
        self._mask = mask

    async def run(self, argv: Sequence[str], *, cwd: Path, timeout: float) -> Finished:
        with ExitStack() as pipes:
            try:
                watched, _lifeline = pipe(pipes)
                source, sink = pipe(pipes)
                process = await asyncio.create_subprocess_exec(
                    *("/bin/sh", "-c", WRAPPER, "sh", *argv),
                    stdin=watched,
                    stdout=sink,
                    stderr=sink,
                    cwd=cwd,
                    env=self._environ,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise ToolError(f"The program could not be started: {error}") from error

            # The call ends with the program, never with the pipe, which a daemon may hold for ever.
            output = _Output(source)
            loop = asyncio.get_running_loop()
            loop.add_reader(source, output.collect)
            try:
                async with asyncio.timeout(timeout):
                    exit_code = await process.wait()
            except TimeoutError:
                exit_code = None
            finally:
                loop.remove_reader(source)
                await end_group(process)
            output.collect()
            return Finished(output.text(self._mask), exit_code)


class _Output:
    """Both ends of all that comes through a pipe."""

    def __init__(self, source: FileIO) -> None:
        os.set_blocking(source.fileno(), False)
        self._source = source
        self._head = bytearray()
        self._tail = bytearray()
        self._left_out = 0

    def collect(self) -> None:
        """Take all that the pipe holds now."""
        data = self._source.read(PIPE_BYTES) or b""
        room = MAX_OUTPUT_BYTES // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = max(len(self._tail) - MAX_OUTPUT_BYTES // 2, 0)
        del self._tail[:excess]
        self._left_out += excess

    def text(self, mask: Callable[[str], str]) -> str:
        if not self._left_out:
            return (self._head + self._tail).decode(errors="replace")
        # No mask knows half a secret. So we mask the whole ones, and then widen the cut.
        head, tail = (
            mask(end.decode(errors="replace")).encode() for end in (self._head, self._tail)
        )
        gap = f"\n[{self._left_out + 2 * SEAM_BYTES:,} bytes left out]\n".encode()
        return (head[:-SEAM_BYTES] + gap + tail[SEAM_BYTES:]).decode(errors="replace")


def pipe(owner: ExitStack) -> tuple[FileIO, FileIO]:
    reader, writer = os.pipe()
    return owner.enter_context(FileIO(reader, "r")), owner.enter_context(FileIO(writer, "w"))


async def end_group(leader: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a dead group
        os.killpg(leader.pid, signal.SIGKILL)
    with suppress(ChildProcessError, TimeoutError):
        async with asyncio.timeout(REAP_SECONDS):
            await leader.wait()
            # As process 1 of a container we inherit the orphans. Reap until none is left.
            while True:
                reaped, _ = os.waitpid(-leader.pid, os.WNOHANG)  # noqa: ASYNC222 - does not wait
                if not reaped:
                    await asyncio.sleep(REAP_POLL_SECONDS)
