"""The programs behind one opening of a tunnel. They hang on the lifeline of `gateway.processes`."""

import asyncio
import os
import re
import shutil
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import NoReturn

from gateway.processes import INHERITED, NON_INTERACTIVE, WRAPPER, end_group, pipe
from turngate.blocks import SetupError
from turngate.tunnels import Program, TunnelError

LAST_LINES = 3  # enough to say why a program ended
SHOWN_CHARACTERS = 300  # of each of them


class RunningProgram:
    def __init__(
        self, program: Program, output: asyncio.StreamReader, mask: Callable[[str], str]
    ) -> None:
        self._program, self._output, self._mask = program, output, mask
        self._last: deque[str] = deque(maxlen=LAST_LINES)

    async def expect(self, pattern: str) -> re.Match[str]:
        while True:
            line = await self._line()
            self._heed(line)
            if match := re.search(pattern, line):
                return match

    async def watch(self) -> NoReturn:
        """Raises when it ends. No refusal counts before that: it may be logging strangers' text."""
        while True:
            await self._line()

    async def _line(self) -> str:
        while not self._output.at_eof():
            try:
                line = (await self._output.readline()).decode(errors="replace").strip()
            except ValueError:  # longer than the reader holds, and so nothing that we look for
                continue
            if line:
                self._last.append(line)
                return line
        self._heed("\n".join(self._last))
        said = " | ".join(self._mask(line)[:SHOWN_CHARACTERS] for line in self._last)
        raise TunnelError(f"{self._program.command} ended. It last said: {said or 'nothing'}")

    def _heed(self, text: str) -> None:
        for pattern, fix in self._program.refusals.items():
            if re.search(pattern, text):
                raise SetupError(fix)


class TunnelPrograms(AsyncExitStack):
    """A TunnelHost. Leaving it ends all that it started."""

    def __init__(self, environ: Mapping[str, str], mask: Callable[[str], str]) -> None:
        super().__init__()
        self._environ = {name: value for name, value in environ.items() if name in INHERITED}
        self._mask = mask
        self.running: list[RunningProgram] = []

    def lacks(self, program: Program) -> list[str]:
        if self._find(program):
            return []
        return [f"{program.command} was not found. {program.install}, or set tunnel.program."]

    def _find(self, program: Program) -> Path | None:
        command = os.path.expanduser(program.command)  # noqa: PTH111 - never raises
        found = shutil.which(command, path=self._environ.get("PATH", os.defpath))
        return Path(found).absolute() if found else None

    async def start(
        self, program: Program, arguments: Sequence[str], environ: Mapping[str, str] | None = None
    ) -> RunningProgram:
        if not (path := self._find(program)):
            raise SetupError(*self.lacks(program))
        pipes = self.enter_context(ExitStack())
        watched, _lifeline = pipe(pipes)
        source, sink = pipe(pipes)
        output = asyncio.StreamReader()
        reading, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(output), source
        )
        self.callback(reading.close)
        with sink:  # only the program may hold it, so that its end is the end of the output
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", WRAPPER, "sh", str(path), *arguments),
                stdin=watched,
                stdout=sink,
                stderr=sink,
                cwd="/",
                env={**self._environ, **NON_INTERACTIVE, **(environ or {})},
                start_new_session=True,
            )
        self.push_async_callback(end_group, process)
        self.running.append(RunningProgram(program, output, self._mask))
        return self.running[-1]
