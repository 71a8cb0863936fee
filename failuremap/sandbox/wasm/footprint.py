"""Keeping a worker from burdening the machine, so far as each system lets a process see to that itself."""

from __future__ import annotations

import sys
from contextlib import suppress

if sys.platform == "win32":
    import ctypes

    _kernel = ctypes.WinDLL("kernel32")
    _THIS_PROCESS = ctypes.c_void_p(-1)
    _NO_DIALOGS = 0x8003  # SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX and SEM_NOOPENFILEERRORBOX

    def abort_quietly() -> None:
        _kernel.SetErrorMode(_NO_DIALOGS)

    def peak_memory() -> int:
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS: the peak working set is its second word
        _kernel.K32GetProcessMemoryInfo(_THIS_PROCESS, counters, ctypes.sizeof(counters))
        return int(counters[1])

else:

    def abort_quietly() -> None:
        """Make an abort leave no core file."""
        with suppress(ImportError):
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def peak_memory() -> int:
        with suppress(ImportError):
            import resource

            unit = 1 if sys.platform == "darwin" else 1024
            return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return 0
