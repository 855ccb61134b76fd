import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest

from gateway.processes import MAX_OUTPUT_BYTES, SEAM_BYTES, ChildProcesses
from turngate.tools import Finished, ToolError

PATIENCE = 20
HOLD_FIFO = "exec 4>fifo; sleep 60 & echo up >&4"
GATEWAY = """
import asyncio, os, sys
from gateway.processes import ChildProcesses
asyncio.run(ChildProcesses(os.environ).run(["sh", "-c", sys.argv[1]], cwd=".", timeout=60))
"""


@pytest.fixture
def run(tmp_path):
    async def run(script, timeout=PATIENCE, environ=os.environ):
        return await ChildProcesses(environ).run(
            ["sh", "-c", script], cwd=tmp_path, timeout=timeout
        )

    return run


@pytest.fixture
async def fifo(tmp_path):
    """Tells when the processes that run HOLD_FIFO are up, and when the last of them is gone."""
    os.mkfifo(tmp_path / "fifo")
    reader = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    writer = os.fdopen(os.open(tmp_path / "fifo", os.O_WRONLY), "wb")
    stream = asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(stream), os.fdopen(reader, "rb")
    )

    class Fifo:
        async def up(self):
            await asyncio.wait_for(stream.readline(), PATIENCE)

        async def gone(self):
            writer.close()
            await asyncio.wait_for(stream.read(), PATIENCE)

    yield Fifo()
    writer.close()
    transport.close()


def descriptors():
    return set(Path("/dev/fd").iterdir())


async def test_output_is_interleaved_and_the_exit_code_kept(run):
    assert await run("echo a; echo b >&2; echo c; exit 3") == Finished("a\nb\nc\n", 3)


async def test_a_program_runs_in_the_folder_with_no_input(run, tmp_path):
    assert await run("cat; pwd") == Finished(f"{tmp_path}\n", 0)


async def test_only_harmless_variables_are_inherited(run):
    environ = {"PATH": os.defpath, "TZ": "UTC", "TERM": "xterm", "API_KEY": "hunter2"}
    lines = (await run("env", environ=environ)).output.splitlines()
    assert {"TZ=UTC", "TERM=dumb", "PAGER=cat"} <= set(lines)
    assert "API_KEY=hunter2" not in lines


async def test_bytes_that_are_not_utf8_are_replaced(run):
    assert (await run(r"printf 'a\377b'")).output == "a\ufffdb"


async def test_long_output_keeps_both_ends(run):
    output = (await run(f"printf head; head -c {MAX_OUTPUT_BYTES} /dev/zero; printf tail")).output
    left_out = 8 + 2 * SEAM_BYTES
    assert output.replace("\0", "") == f"head\n[{left_out:,} bytes left out]\ntail"
    assert output.count("\0") == MAX_OUTPUT_BYTES - left_out


async def test_a_missing_program_exits_with_127(tmp_path):
    finished = await ChildProcesses({}).run(["./missing"], cwd=tmp_path, timeout=PATIENCE)
    assert finished.exit_code == 127


async def test_a_missing_folder_is_a_tool_error(tmp_path):
    with pytest.raises(ToolError, match="could not be started"):
        await ChildProcesses({}).run(["true"], cwd=tmp_path / "missing", timeout=PATIENCE)


async def test_background_children_end_with_the_program(run, fifo):
    assert await run(f"{HOLD_FIFO}; echo done") == Finished("done\n", 0)
    await fifo.gone()


async def test_a_daemon_that_holds_the_pipe_does_not_hold_the_call(run):
    daemon = "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True).pid)"
    finished = await run(f'"{sys.executable}" -I -c "{daemon}"')
    os.kill(int(finished.output), signal.SIGKILL)
    assert finished.exit_code == 0


async def test_a_timeout_ends_the_group(run, fifo):
    assert (await run(f"trap '' TERM; {HOLD_FIFO}; yes", timeout=0.1)).exit_code is None
    await fifo.gone()


async def test_cancellation_ends_the_group(run, fifo):
    call = asyncio.create_task(run(f"{HOLD_FIFO}; wait"))
    await fifo.up()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    await fifo.gone()


@pytest.mark.parametrize("prelude", ["true", "trap '' TERM; kill 0"])
async def test_killing_the_gateway_ends_the_group(fifo, tmp_path, prelude):
    gateway = await asyncio.create_subprocess_exec(
        sys.executable, "-I", "-c", GATEWAY, f"{prelude}; {HOLD_FIFO}; wait", cwd=tmp_path
    )
    await fifo.up()
    gateway.kill()
    await gateway.wait()
    await fifo.gone()


async def test_no_descriptor_leaks_wherever_a_call_is_cancelled(run):
    before = descriptors()
    await run("true")
    for steps in range(8):
        call = asyncio.create_task(run("sleep 60"))
        for _ in range(steps):
            await asyncio.sleep(0)
        call.cancel()
        await asyncio.wait([call])
    assert descriptors() <= before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can adopt orphans on request")
async def test_a_gateway_that_adopts_orphans_is_left_no_zombies(tmp_path):
    adopt = "import ctypes; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)"  # PR_SET_CHILD_SUBREAPER
    gateway = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-c", f"{adopt}{GATEWAY}os.wait()", "sleep 60 &"),
        cwd=tmp_path,
        stderr=asyncio.subprocess.PIPE,
    )
    _, errors = await gateway.communicate()
    assert b"No child processes" in errors
