"""A real Dask scheduler and workers, on the loopback interface."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from distributed import Client

from tests.support.running import environment, eventually

_DASK = str(Path(sys.executable).with_name("dask"))
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, **env):
        self._folder = Path(folder)
        self._processes = []
        card = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", card, **env)
        eventually(lambda: card.exists() and card.read_text().endswith("}"), 60)
        self.address = json.loads(card.read_text())["address"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            self.kill(process)

    def add_worker(self, *arguments, **env):
        """By default it runs under a nanny, which refuses it `multiprocessing` children."""
        with Client(self.address, set_as_default=False) as client:
            before = set(client.nthreads())
            worker = self._start("worker", self.address, "--nthreads", "1", *arguments, **env)
            eventually(lambda: set(client.nthreads()) - before, 60, pause=0.1)
        return worker

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self, *arguments, **env):
        process = subprocess.Popen(
            [_DASK, *arguments, *_LOOPBACK],
            cwd=self._folder,
            env=environment(DASK_TEMPORARY_DIRECTORY=str(self._folder), **env),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._processes.append(process)
        return process
