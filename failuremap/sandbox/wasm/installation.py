"""Finding the engine, and trying whether it starts."""

from __future__ import annotations

import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib import metadata, util
from pathlib import Path

from failuremap.errors import SandboxError
from failuremap.sandbox.interpreter import code_digest, last_line
from failuremap.sandbox.options import Environment, Runner, RunOptions
from failuremap.sandbox.wasm.worker_process import engine_folder, framed, launch
from failuremap.version import __version__

_PATIENCE = 300
_HOW_TO_INSTALL = 'it is the extra wasm, which pip install ".[wasm]" adds from a checkout'


@dataclass(frozen=True, slots=True)
class Installation:
    """What a worker needs in order to start. `digest` is that of all the code of `fmap`'s sandboxes."""

    engine: str
    import_path: tuple[str, ...]
    digest: str


@dataclass(frozen=True, slots=True)
class WasmSandbox:
    options: RunOptions
    installation: Installation
    python: str
    build: str

    @property
    def environment(self) -> Environment:
        return Environment(__version__, self.python, str(Runner.WASM), ("wasm",), 0, confined=True)

    def terms(self) -> dict[str, str]:
        """What every machine that runs for one report must share."""
        return {
            "fmap": f"{__version__} (sandbox {self.installation.digest})",
            "Python": self.python,
            "confinement": f"wasm ({self.installation.engine})",
        }

    def fingerprint(self) -> str:
        """All that an execution depends on, besides its job."""
        facts = [self.terms(), self.build, float(self.options.timeout), self.options.memory]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def prepare(options: RunOptions) -> WasmSandbox:
    """Raises `SandboxError` unless the engine is installed, and has been seen to start."""
    installation = _installation()
    folder = engine_folder(installation.engine)
    if not (facts := folder.facts_of_the_engine()):
        folder.keep_facts(facts := _surveyed(installation, options))
    return WasmSandbox(replace(options, runner=Runner.WASM), installation, *facts)


def _surveyed(installation: Installation, options: RunOptions) -> list[str]:
    try:
        process, settings = launch(installation, options.memory, "survey")
        with process:
            try:
                answer, complaint = process.communicate(framed(settings), _PATIENCE)
            finally:
                process.kill()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"the WebAssembly engine cannot start: {error}") from None
    if process.returncode:
        cause = last_line(complaint)[:300].strip() or f"it exited with status {process.returncode}"
        raise SandboxError(f"the WebAssembly engine cannot start in {settings['folder']}: {cause}")
    return list(json.loads(answer))


def _installation() -> Installation:
    packages = [util.find_spec(name) for name in ("failuremap", "eryx", "tzdata", "platformdirs")]
    origins = [package.origin for package in packages if package and package.origin]
    version = next((found.version for found in metadata.distributions(name="pyeryx")), None)
    if version is None or len(origins) < len(packages):
        newer = ", under Python 3.12 or later" if sys.version_info < (3, 12) else ""
        raise SandboxError(f"the WebAssembly engine is not installed: {_HOW_TO_INSTALL}{newer}")
    return Installation(
        f"pyeryx-{version}",
        tuple(dict.fromkeys(str(Path(origin).absolute().parents[1]) for origin in origins)),
        code_digest(),
    )
