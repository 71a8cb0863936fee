"""The process between `fmap capture` and the test command. It cleans up after an `fmap` that was killed.

It is run as a script, with the numbers of two pipes. It reads a request from the first, and writes to
the second how the command ended. `fmap` sends another line once it has read the calls. If the first pipe
closes without that line, the keeper ends the command and all that it started. Either way, the folder goes.
"""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from glob import glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_PAUSE = 0.02  # seconds between looks at the command


def keep(from_fmap: BinaryIO, to_fmap: BinaryIO) -> None:
    request = json.loads(from_fmap.readline() or "null")
    if not request:
        return
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda *_: None)  # the command would inherit SIG_IGN
    try:
        command = _started(request["command"], request["environment"])
    except OSError as error:
        _tell(to_fmap, {"error": error.strerror})
        from_fmap.readline()
    else:
        farewell: list[bytes] = []
        listener = threading.Thread(target=lambda: farewell.append(from_fmap.readline()))
        listener.start()
        while listener.is_alive() and (status := _status_of(command)) is None:
            listener.join(_PAUSE)
        if listener.is_alive():
            _tell(to_fmap, {"status": status})
        listener.join()
        if not any(farewell):
            _end_all(command)
    shutil.rmtree(request["folder"], ignore_errors=True)


def _started(words: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """The command stays in `fmap`'s process group, for the terminal's sake, and the keeper leaves it."""
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # the keeper adopts each orphan, even in a new session
        command = subprocess.Popen(
            words, env=environment, preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        )
    else:
        command = subprocess.Popen(words, env=environment)
    if sys.platform != "win32":
        os.setsid()
    return command


def _status_of(command: subprocess.Popen[bytes]) -> int | None:
    if sys.platform == "linux":  # adopted processes that have ended must not linger as zombies
        while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and (
            ended.si_pid != command.pid
        ):
            os.waitpid(ended.si_pid, 0)
    return command.poll()


def _end_all(command: subprocess.Popen[bytes]) -> None:
    if sys.platform == "linux":
        # Only its own children, whose ids cannot be reused. Their children then become its own.
        while children := [pid for pid in _children() if _signalled(pid, signal.SIGKILL)]:
            for pid in children:
                os.waitpid(pid, 0)
    elif command.poll() is None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(command.pid)], capture_output=True)
        else:
            _end_the_tree(command.pid)
        command.wait()


def _end_the_tree(pid: int) -> None:
    """Where orphans cannot be adopted, a process is held still until its children have been found."""
    _signalled(pid, signal.SIGSTOP)
    with suppress(OSError):
        for child in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split():
            _end_the_tree(int(child))
    _signalled(pid, signal.SIGKILL)


def _children() -> list[int]:
    found = []
    for path in glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.split("/")[2]))
    return found


def _signalled(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:  # it has gone, or it is another user's, as under sudo
        return False
    return True


def _tell(to_fmap: BinaryIO, ending: dict[str, Any]) -> None:
    with suppress(OSError):  # `fmap` has gone, which the other pipe shows too
        to_fmap.write(json.dumps(ending).encode() + b"\n")


def _opened(number: str, mode: str) -> Any:
    descriptor = int(number)
    if sys.platform == "win32":
        import msvcrt

        descriptor = msvcrt.open_osfhandle(descriptor, 0)
    return open(descriptor, mode, buffering=0 if "w" in mode else -1)


if __name__ == "__main__":
    keep(_opened(sys.argv[1], "rb"), _opened(sys.argv[2], "wb"))
