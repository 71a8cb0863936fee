"""`fmap` in a process that is forked with its modules already imported, which is most of a short command."""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import failuremap
from failuremap.cli.main import main

_NOT_PRELOADED = (
    "failuremap.__main__",
    "failuremap.capturing.recorder",
    "failuremap.evaluating.inspect_task",
    "failuremap.guest",
    "failuremap.pools.cluster",
    "failuremap.sandbox.server",
)
_MODULES = [
    module.name
    for module in pkgutil.walk_packages(failuremap.__path__, "failuremap.")
    if not module.name.startswith(_NOT_PRELOADED)
]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([*_MODULES, "jsonschema", "pygments.lexers.python", "tests.support.surveyed"])


def run(arguments, *, cwd, env, timeout):
    """As `subprocess.run` of the command, with its output captured."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        process = _CONTEXT.Process(target=_become_fmap, args=(arguments, cwd, env, outputs))
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        texts = [path.read_text("utf-8") for path in outputs]
    return subprocess.CompletedProcess(arguments, process.exitcode, *texts)


def _become_fmap(arguments, cwd, env, outputs):
    for descriptor, path in enumerate(outputs, 1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["fmap", *arguments]
    main()
