"""Choosing between the kernel's sandbox and WebAssembly. Features ask only what the chosen one can do.

Each is imported only when it is used: the kernel's cannot be imported on Windows.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from failuremap.errors import InputError, SandboxError
from failuremap.sandbox.backend import Sandbox
from failuremap.sandbox.options import AUTO, Runner, RunOptions

if TYPE_CHECKING:
    from failuremap.sandbox.kernel.kernel_sandbox import KernelSandbox
    from failuremap.sandbox.wasm.wasm_sandbox import WasmSandbox

_HAS_A_KERNEL_SANDBOX = os.name == "posix"
_NO_KERNEL_SANDBOX = "the fork and spawn runners need Linux, and this is Windows"


def prepare(options: RunOptions) -> Sandbox:
    """The sandbox for these options, with `auto` resolved to a runner.

    Raises `SandboxError` if there is none.
    """
    if options.runner == Runner.WASM:
        if options.python:
            raise InputError("--python cannot go with --runner wasm, whose engine has a Python of its own")
        return _in_webassembly(options)
    try:
        return _in_the_kernel(options)
    except SandboxError as refusal:
        if options.runner != AUTO or options.python:
            raise
        try:
            sandbox = _in_webassembly(options)
        except SandboxError as second_refusal:
            raise SandboxError(f"{refusal}. --runner wasm would confine them, but {second_refusal}") from None
    tell_once("the kernel cannot confine scripts here, so they run in WebAssembly, as with --runner wasm")
    return sandbox


@dataclass(frozen=True, slots=True)
class Inventory:
    """The sandboxes of this machine."""

    confining: list[Sandbox]
    chosen: Sandbox  # the one that `auto` would use, or else the kernel's with whatever it has
    executable: str  # where the Python of `chosen` is
    missing: tuple[str, ...]  # what the kernel lacks
    engine: str  # the WebAssembly engine, or why there is none


def inventory(options: RunOptions) -> Inventory:
    """Raises `SandboxError` if scripts cannot be run here at all, even unconfined."""
    kernel = _in_the_kernel(replace(options, allow_unconfined=True)) if _HAS_A_KERNEL_SANDBOX else None
    missing = kernel.confinement.support.missing if kernel else (_NO_KERNEL_SANDBOX,)
    confining: list[Sandbox] = [kernel] if kernel and not missing else []
    try:
        wasm = _in_webassembly(options)
    except SandboxError as error:
        if kernel is None:
            raise SandboxError(f"{_NO_KERNEL_SANDBOX}; and {error}") from None
        engine = str(error)
    else:
        confining.append(wasm)
        engine = f"{wasm.installation.engine}, with Python {wasm.environment.python}"
        if kernel is None or (missing and not options.python):
            return Inventory(confining, wasm, "in WebAssembly", missing, engine)
    return Inventory(confining, kernel, kernel.confinement.interpreter.executable, missing, engine)


@cache
def tell_once(message: str) -> None:
    """Log a warning once, however many sandboxes a command prepares. By default it goes to stderr."""
    import logging

    logging.getLogger("failuremap").warning("fmap: %s", message)


def _in_the_kernel(options: RunOptions) -> KernelSandbox:
    if not _HAS_A_KERNEL_SANDBOX:
        raise SandboxError(f"no script was run: {_NO_KERNEL_SANDBOX}")
    from failuremap.sandbox.kernel.kernel_sandbox import KernelSandbox

    return KernelSandbox(replace(options, runner=Runner.FORK) if options.runner == AUTO else options)


def _in_webassembly(options: RunOptions) -> WasmSandbox:
    from failuremap.sandbox.wasm.wasm_sandbox import WasmSandbox

    return WasmSandbox(replace(options, runner=Runner.WASM))
