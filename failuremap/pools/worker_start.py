"""Starting a local worker: by a fork, which saves a quarter of a second, or else as a new interpreter."""

from __future__ import annotations

import gc
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from failuremap.pools import local_worker

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from failuremap.pools import local_worker; local_worker.main(int(sys.argv[1]))"
)


def start_worker(link: int) -> Callable[[], object]:
    """Returns a function that waits for its end. Its own session keeps Ctrl-C from reaching it."""
    shows_errors = bool(os.environ.get("FMAP_DEBUG"))
    if _is_safe_to_fork():
        return partial(_wait_for, os.fork() or _become_a_worker(link, shows_errors))
    flags = ["-I", "-X", f"utf8={sys.flags.utf8_mode}", *(["-B"] if sys.dont_write_bytecode else [])]
    return subprocess.Popen(
        [sys.executable, *flags, "-c", _PROGRAM, str(link), *_import_path()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=None if shows_errors else subprocess.DEVNULL,
        pass_fds=[link],
        start_new_session=True,
    ).wait


def _is_safe_to_fork() -> bool:
    """Another thread, even a library's, may hold a lock that nobody would release in the child."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return False


def _become_a_worker(link: int, shows_errors: bool) -> NoReturn:
    """It never returns to the caller's frames, so none of the caller's objects is flushed or finalised."""
    try:
        import fcntl  # not on Windows, which has no workers

        gc.freeze()
        os.setsid()
        signal.set_wakeup_fd(-1)
        link = fcntl.fcntl(link, fcntl.F_DUPFD_CLOEXEC, 3)  # it may have a closed standard stream's number
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1) if shows_errors else (0, 1, 2):
            os.dup2(nothing, stream)
        os.closerange(3, link)
        os.closerange(link + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        local_worker.main(link)
    except BaseException as error:
        sys.__excepthook__(type(error), error, error.__traceback__)
    finally:
        os._exit(1)


def _wait_for(child: int) -> None:
    with suppress(ChildProcessError):  # the program may ignore its children, or reap them itself
        os.waitpid(child, 0)


def _import_path() -> list[str]:
    """Ours, but for what is relative: the current folder may by now be a stranger's corpus."""
    folders, home = list(filter(os.path.isabs, map(str, sys.path))), str(Path(__file__).parents[2])
    return folders if home in folders else [home, *folders]
