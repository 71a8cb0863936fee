"""Asking the interpreter that is to run the scripts about itself and its kernel."""

from __future__ import annotations

import ast
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, fields
from functools import cache

from failuremap.errors import InputError, SandboxError
from failuremap.sandbox.limits import last_line

BOOT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "server", "boot.py")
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
        facts = ast.literal_eval(answer.stdout.decode())
    except (SyntaxError, ValueError):
        facts = None
    if not isinstance(facts, dict) or facts.keys() != {field.name for field in fields(Interpreter)}:
        cause = last_line(answer.stderr) or "it does not answer as a Python interpreter does"
        raise SandboxError(f"{program} cannot run scripts: {cause}")
    interpreter = Interpreter(**facts)
    if interpreter.implementation != "cpython":
        raise SandboxError(f"{program} cannot run scripts: it is {interpreter.implementation}, not CPython")
    return interpreter
