"""Verify failure records by running them in a kernel-confined sandbox.

The names in `__all__` are the whole public API. Each is imported on first use, so that `fmap` starts quickly.
"""

from failuremap.model.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from failuremap.adapters.reward import Reward, compute_score
    from failuremap.corpus.loader import load
    from failuremap.model.errors import FailureMapError, InputError, SandboxError
    from failuremap.model.finding import Finding
    from failuremap.model.grade import Grade
    from failuremap.model.record import Record, Rejected
    from failuremap.model.report import Report, Row
    from failuremap.workflows.api import verify
    from failuremap.workflows.grading.grader import Grader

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
    "verify",
]
_HOMES = {
    "adapters.reward": ("Reward", "compute_score"),
    "corpus.loader": ("load",),
    "model.errors": ("FailureMapError", "InputError", "SandboxError"),
    "model.finding": ("Finding",),
    "model.grade": ("Grade",),
    "model.record": ("Record", "Rejected"),
    "model.report": ("Report", "Row"),
    "workflows.api": ("verify",),
    "workflows.grading.grader": ("Grader",),
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
