"""The files of a new case: the template's own, or its harness around other checks."""

from __future__ import annotations

from pathlib import Path

from failuremap.corpus.cases.folder import FIELDS_FILE
from failuremap.corpus.cases.includes import INCLUDE_LINE

CHECKS_FILE = "checks.py"
_TEMPLATE = Path(__file__).with_name("template")
_ENDING = """\
passed = all(observation["passed"] for observation in observations)
print(json.dumps({"observations": observations, "passed": passed}))
raise SystemExit(0 if passed else 1)
"""


def template_files(record_id: str, family: str) -> dict[str, str]:
    return {name: _text(name) for name in ("broken.py", "attempt.py", "fixed.py")} | {
        CHECKS_FILE: checks_file(harness(), _text(CHECKS_FILE)),
        FIELDS_FILE: _text(FIELDS_FILE).format(id=record_id, family=family),
    }


def harness() -> str:
    """The text that defines `check`."""
    return _text("harness.py")


def whole_harness() -> str:
    """All of a script that is neither a stage's program nor its checks."""
    return checks_file(harness(), "")


def checks_file(preamble: str, checks: str) -> str:
    return f"{preamble}\n{checks}\n{_ENDING}"


def stage_file(program: str) -> str:
    return f"{program}\n\n{INCLUDE_LINE.format(CHECKS_FILE)}"


def _text(name: str) -> str:
    return (_TEMPLATE / f"{name}.txt").read_text(encoding="utf-8")
