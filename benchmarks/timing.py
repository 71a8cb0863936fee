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
    """`cpu_seconds` and `peak_bytes` are those of the `fmap` process, without the processes that it starts.

    `all_cpu_seconds` includes those.
    """

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: bytes
    all_cpu_seconds: float


def timed_fmap(*arguments: str | Path, cwd: Path | None = None, fmap: Path = FMAP) -> Cost:
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen([fmap, *arguments], cwd=cwd, stdout=output)
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            with suppress(IndexError):  # an exiting process has no memory to report
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        if process.wait():
            raise SystemExit(f"fmap {arguments[0]} exited {process.returncode}")
        output.seek(0)
        times = [int(count) / _TICKS for count in ticks]
        return Cost(seconds, sum(times[:2]), peak << 10, output.read(), sum(times))
