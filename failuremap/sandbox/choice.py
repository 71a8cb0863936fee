"""Choosing between the kernel's sandbox and WebAssembly, and using either in the same way.

Each is imported only when it is used: the kernel's cannot be imported on Windows.
"""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from failuremap.errors import InputError, SandboxError
from failuremap.sandbox.backend import Backend
from failuremap.sandbox.options import AUTO, Runner, RunOptions

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from failuremap.sandbox.kernel.confinement import Sandbox
    from failuremap.sandbox.wasm.installation import WasmSandbox

AnySandbox: TypeAlias = "Sandbox | WasmSandbox"
HAS_A_KERNEL_SANDBOX = os.name == "posix"
NO_KERNEL_SANDBOX = "the fork and spawn runners need Linux, and this is Windows"


def prepare(options: RunOptions) -> AnySandbox:
    """The sandbox for these options, with `auto` resolved to a runner.

    Raises `SandboxError` if there is none.
    """
    if options.runner == Runner.WASM:
        if options.python:
            raise InputError("--python cannot go with --runner wasm, whose engine has a Python of its own")
        return in_webassembly(options)
    try:
        return in_the_kernel(options)
    except SandboxError as refusal:
        if options.runner != AUTO or options.python:
            raise
        try:
            sandbox = in_webassembly(options)
        except SandboxError as second_refusal:
            raise SandboxError(f"{refusal}. --runner wasm would confine them, but {second_refusal}") from None
    tell_once("the kernel cannot confine scripts here, so they run in WebAssembly, as with --runner wasm")
    return sandbox


def in_the_kernel(options: RunOptions) -> Sandbox:
    if not HAS_A_KERNEL_SANDBOX:
        raise SandboxError(f"no script was run: {NO_KERNEL_SANDBOX}")
    from failuremap.sandbox.kernel.confinement import prepare

    return prepare(replace(options, runner=Runner.FORK) if options.runner == AUTO else options)


def in_webassembly(options: RunOptions) -> WasmSandbox:
    from failuremap.sandbox.wasm.installation import prepare

    return prepare(options)


@cache
def tell_once(message: str) -> None:
    """Log a warning once, however many sandboxes a command prepares. By default it goes to stderr."""
    import logging

    logging.getLogger("failuremap").warning("fmap: %s", message)


def backend_for(sandbox: AnySandbox, jobs: int) -> Backend:
    if _is_wasm(sandbox):
        from failuremap.sandbox.wasm.wasm_backend import WasmBackend

        return WasmBackend(sandbox, jobs)
    from failuremap.sandbox.kernel.kernel_backend import KernelBackend

    return KernelBackend(sandbox, jobs)


def terms(sandbox: AnySandbox) -> dict[str, str]:
    """What every machine that runs for one report must share."""
    if _is_wasm(sandbox):
        return sandbox.terms()
    from failuremap.sandbox.kernel import confinement

    return confinement.terms(sandbox)


def fingerprint(sandbox: AnySandbox) -> str:
    """All that an execution depends on, besides its job."""
    if _is_wasm(sandbox):
        return sandbox.fingerprint()
    from failuremap.sandbox.kernel import confinement

    return confinement.fingerprint(sandbox)


def _is_wasm(sandbox: AnySandbox) -> TypeIs[WasmSandbox]:
    return sandbox.options.runner == Runner.WASM
