"""Finding the engine, and trying whether it starts."""

from __future__ import annotations

import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib import metadata, util
from pathlib import Path

from failuremap.model.errors import SandboxError
from failuremap.model.options import Runner, RunOptions
from failuremap.model.report import Environment
from failuremap.model.version import __version__
from failuremap.sandbox.interpreter import last_line
from failuremap.sandbox.wasm.folder import engine_folder
from failuremap.sandbox.wasm.process import framed, launch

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
    sources = sorted(path.read_bytes() for path in Path(__file__).parents[1].rglob("*.py"))
    return Installation(
        f"pyeryx-{version}",
        tuple(dict.fromkeys(str(Path(origin).absolute().parents[1]) for origin in origins)),
        hashlib.sha256(b"\0".join(sources)).hexdigest()[:16],
    )
