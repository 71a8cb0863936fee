"""Telling whether two sandboxes are equivalent, for the cache and for a cluster's workers."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from failuremap.model.options import MAX_SCRATCH_BYTES, MAX_SCRATCH_ENTRIES, MAX_STREAM_BYTES, MAX_THREADS
from failuremap.sandbox.setup import Sandbox


def terms(sandbox: Sandbox) -> dict[str, str]:
    """The facts that a report states about its runs, which every worker must therefore share."""
    environment = sandbox.environment
    return {
        "fmap": f"{environment.fmap} (sandbox {_digest_of(Path(__file__).parent.rglob('*.py'))[:12]})",
        "Python": environment.python,
        "confinement": f"{', '.join(environment.isolation)} (Landlock ABI {environment.landlock_abi})",
    }


def fingerprint(sandbox: Sandbox) -> str:
    """A digest of all that a run depends on, besides its job. It has no path, so a cache can be moved."""
    interpreter, options = sandbox.interpreter, sandbox.options
    shared_objects = [path for path in interpreter.libraries if ".so" in os.path.basename(path)]
    facts = {
        "terms": terms(sandbox),
        "build": [interpreter.build, interpreter.machine],
        "binaries": _digest_of(map(Path, [interpreter.executable, *shared_objects])),
        "limits": [float(options.timeout), options.memory],
        "fixed limits": [MAX_STREAM_BYTES, MAX_SCRATCH_BYTES, MAX_SCRATCH_ENTRIES, MAX_THREADS],
        "lowered limits": [limit for limit in sandbox.rlimits.values if limit[0] in sandbox.rlimits.lowered],
    }
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _digest_of(files: Iterable[Path]) -> str:
    digests = []
    for path in files:
        with open(path, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()
