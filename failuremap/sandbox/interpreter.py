"""The interpreter that runs the scripts."""

from __future__ import annotations

import ast
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from failuremap.errors import InputError, SandboxError

BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "server", "boot.py")
# By default malloc reserves an arena for each thread, and a free-threaded Python's mimalloc reserves 1 GiB.
# Either would fill the address space of a run.
THRIFTY_ALLOCATORS = {"MALLOC_ARENA_MAX": "1", "MIMALLOC_ARENA_RESERVE": "0"}
_PATIENCE = 60


@dataclass(frozen=True, slots=True)
class Interpreter:
    """Facts about an interpreter, from `server/survey.py`.

    `executable` is the real program behind any shim.
    """

    executable: str
    version: str
    build: str
    implementation: str
    machine: str
    import_path: list[str]
    data_folders: list[str]
    libraries: list[str]
    address_space: int
    free_threaded: bool
    landlock_abi: int
    landlock_errno: int
    seccomp: bool


def survey(python: str | None) -> Interpreter:
    if not python:
        return _own_interpreter()
    if not (program := shutil.which(python)):
        raise InputError(f"--python {python}: no such program")
    return _surveyed(program)


@cache
def _own_interpreter() -> Interpreter:
    """`fmap`'s own interpreter, surveyed once.

    A named one is not cached, since a shim may switch versions.
    """
    return _surveyed(sys.executable)


def _surveyed(program: str) -> Interpreter:
    try:
        answer = subprocess.run(
            [program, "-I", "-S", "-B", BOOT, "survey"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | THRIFTY_ALLOCATORS | {"LC_ALL": "C.UTF-8"},
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"{program} cannot run scripts: {error}") from None
    try:
        interpreter = Interpreter(**ast.literal_eval(answer.stdout.decode()))
    except (SyntaxError, ValueError, TypeError):
        cause = last_line(answer.stderr) or "it does not answer as a Python interpreter does"
        raise SandboxError(f"{program} cannot run scripts: {cause}") from None
    if interpreter.implementation != "cpython":
        raise SandboxError(f"{program} cannot run scripts: it is {interpreter.implementation}, not CPython")
    return interpreter


def code_digest() -> str:
    """A digest of all our code that confines a run or takes part in one."""
    package = Path(__file__).parents[1]
    files = [*package.glob("sandbox/**/*.py"), *package.glob("guest/**/*.py")]
    return hashlib.sha256(b"\0".join(sorted(path.read_bytes() for path in files))).hexdigest()[:16]


def last_line(output: bytes | bytearray) -> str:
    whole_lines = output[: output.rfind(b"\n") + 1] or output
    return whole_lines.strip().rpartition(b"\n")[2].decode(errors="replace")
