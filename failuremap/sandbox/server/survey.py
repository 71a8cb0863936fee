"""Prints facts about the target interpreter and its kernel. It runs once, and sees no record."""

from __future__ import annotations

import errno
import os
import sys
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def main() -> Callable[[], None]:
    facts = {
        "executable": sys.executable,
        "version": sys.version.split()[0],
        "build": sys.version,
        "implementation": sys.implementation.name,
        "machine": os.uname().machine if sys.maxsize > 2**32 else "32-bit",
        "import_path": [entry for entry in sys.path if os.path.exists(entry)],
        "data_folders": _data_folders(),
        "libraries": [],
        "address_space": 0,
        "free_threaded": "t" in sys.abiflags,
        "landlock_abi": 0,
        "landlock_errno": errno.ENOSYS,
        "seccomp": False,
    }
    if sys.platform == "linux":
        facts.update(_kernel_support(), address_space=_address_space(), libraries=_libraries())
    return lambda: print(ascii(facts))  # not JSON, whose import would add a third to the time


def _kernel_support() -> dict[str, object]:
    from . import syscalls

    try:
        return {"seccomp": syscalls.has_seccomp(), "landlock_abi": syscalls.landlock_abi()}
    except OSError as error:
        return {"seccomp": syscalls.has_seccomp(), "landlock_errno": error.errno}


def _address_space() -> int:
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")


def _data_folders() -> list[str]:
    """Where this build keeps time zones, and the terminal descriptions that importing readline opens."""
    import sysconfig

    time_zones = (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep)
    return [*filter(None, time_zones), os.path.join(sys.base_prefix, "share", "terminfo")]


def _libraries() -> list[str]:
    """The files that the standard library's extensions load, found by loading them.

    The folders that hold these files often hold `site-packages` too, so they cannot be granted whole.
    """
    import ctypes

    extensions = [
        os.path.join(folder, name)
        for folder in filter(os.path.isdir, sys.path)
        for name in os.listdir(folder)
        if name.endswith(tuple(EXTENSION_SUFFIXES)) and not name.startswith(("_test", "_ctypes_test", "xx"))
    ]
    for library in [*extensions, "libgcc_s.so.1"]:  # glibc loads the last when a thread is ended
        with suppress(OSError):
            ctypes.CDLL(library, mode=os.RTLD_LAZY)
    with open("/proc/self/maps", "rb") as maps:
        paths = {os.fsdecode(line[line.index(b"/") : -1]) for line in maps if b"/" in line}
    return sorted(paths.difference(map(os.path.realpath, extensions)))
