"""What one `fmap` command costs."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FMAP = Path(sys.executable).with_name("fmap")
_TICKS = os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Cost:
    """`cpu_seconds` and `peak_bytes` are those of the `fmap` process, without the scripts' processes."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: bytes


def timed_fmap(*arguments: str | Path, cwd: Path | None = None) -> Cost:
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen([FMAP, *arguments], cwd=cwd, stdout=output)
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            with suppress(IndexError):  # an exiting process has no memory to report
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        if process.wait():
            raise SystemExit(f"fmap {arguments[0]} exited {process.returncode}")
        output.seek(0)
        return Cost(seconds, (int(user) + int(system)) / _TICKS, peak << 10, output.read())
