"""Verify failure records by running them in a kernel-confined sandbox.

The names in `__all__` are the whole public API. Each is imported on first use, so that `fmap` starts quickly.

A folder imports only those that are listed after it.

- `cli/`: the commands; `__main__.py` starts them too
- `mining/`: records from a repository's history
- `capturing/`: a case from a real bug and its tests
- `evaluating/`: tasks for a model, and its score
- `site/`: a corpus as a static site
- `authoring/`: making records
- `gating/`: judging a change to a corpus
- `auditing/`: whether a wrong repair can pass a record's checks
- `grading/`: whether a repair is right
- `reading/`: showing and listing records
- `verifying/`: whether a record is true
- `projects/`: scripts that hold a whole project
- `corpus/`: reading records from files and from git
- `writing/`: escaping, terminals and output files
- `pools/`: running many jobs: here, from a cache, or on a cluster
- `guest/`: what the features run inside the sandbox
- `syntax/`: taking Python apart
- `sandbox/`: confining and running one job
- `record/`: the values that all features share
- `sizes.py`, `errors.py`, `version.py`: sizes in bytes, errors with their exit statuses, and the version
"""

from failuremap.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from failuremap.corpus.loader import load
    from failuremap.errors import FailureMapError, InputError, SandboxError
    from failuremap.evaluating.agent_tool import run_checks
    from failuremap.evaluating.reward import Reward, compute_score
    from failuremap.grading.grader import Grader
    from failuremap.grading.grades import Grade
    from failuremap.record.findings import Finding
    from failuremap.record.record import Record, Rejected
    from failuremap.verifying.rows import Report, Row
    from failuremap.verifying.verifier import verify

__all__ = [
    "FailureMapError",
    "Finding",
    "Grade",
    "Grader",
    "InputError",
    "Record",
    "Rejected",
    "Report",
    "Reward",
    "Row",
    "SandboxError",
    "__version__",
    "compute_score",
    "load",
    "run_checks",
    "verify",
]
_HOMES = {
    "evaluating.reward": ("Reward", "compute_score"),
    "evaluating.agent_tool": ("run_checks",),
    "corpus.loader": ("load",),
    "errors": ("FailureMapError", "InputError", "SandboxError"),
    "record.findings": ("Finding",),
    "grading.grades": ("Grade",),
    "record.record": ("Record", "Rejected"),
    "verifying.rows": ("Report", "Row"),
    "verifying.verifier": ("verify",),
    "grading.grader": ("Grader",),
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
