"""Running the user's test command under a keeper, so that nothing of it outlives a killed `fmap`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from failuremap.model.errors import InputError, SandboxError
from failuremap.sandbox.server import capture

_KEEPER = Path(capture.__file__).with_name("keeper.py")
_GRACE = 0.25  # seconds for the command to act on a Ctrl-C, which the terminal has sent to it too


@contextmanager
def finished(
    command: Sequence[str], environment: Mapping[str, str], output: int | None, folder: str
) -> Iterator[int]:
    """Run the command to its end, and give its exit status. `folder` lasts only until the block ends.

    The command prints to the descriptor `output`, or to our standard output if that is None.
    """
    its_input, our_output = os.pipe()
    our_input, its_output = os.pipe()
    with _keeper(its_input, its_output, output), open(our_input, "rb") as answers:
        try:
            with open(our_output, "wb", closefd=False) as orders:
                told = {"command": list(command), "environment": dict(environment), "folder": folder}
                orders.write(json.dumps(told).encode() + b"\n")
            ending = json.loads(answers.readline() or "{}")
            if "error" in ending:
                raise InputError(f"cannot run {command[0]}: {ending['error']}")
            if not ending:
                raise SandboxError(f"the process that ran {command[0]} was killed, so nothing was written")
            try:
                yield ending["status"]
            finally:
                with suppress(OSError):
                    os.write(our_output, b"done\n")
        except KeyboardInterrupt:
            time.sleep(_GRACE)
            raise
        finally:
            os.close(our_output)


def _keeper(its_input: int, its_output: int, output: int | None) -> subprocess.Popen[bytes]:
    start, pipes = [sys.executable, "-I", "-S", str(_KEEPER)], [its_input, its_output]
    try:
        if sys.platform == "win32":
            import msvcrt

            handles = list(map(msvcrt.get_osfhandle, pipes))
            for handle in handles:
                os.set_handle_inheritable(handle, True)
            details = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
            start[0] = getattr(sys, "_base_executable", start[0])  # a venv's launcher would stand between
            return subprocess.Popen([*start, *map(str, handles)], stdout=output, startupinfo=details)
        return subprocess.Popen([*start, *map(str, pipes)], stdout=output, pass_fds=pipes)
    finally:
        for pipe in pipes:
            os.close(pipe)
