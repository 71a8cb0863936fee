"""The code from which a reader starts to repair a case."""

from __future__ import annotations

from typing import NamedTuple

from failuremap.grading.script_parts import Parts
from failuremap.projects.project_prompt import shown_code
from failuremap.record.record import Record
from failuremap.writing.escaping import inert


class Exercise(NamedTuple):
    """`broken` goes in the editor, and may use what is `given`. A `starting_file` is for `fmap try`."""

    broken: str
    given: str
    starting_file: str


def exercise_of(record: Record) -> Exercise | None:
    """None if the record has no code to mend."""
    if record.holds_a_project:
        shown = "\n\n".join(f"# From {inert(path)}\n{code}" for path, code in shown_code(record).items())
        return Exercise(shown, "", shown) if shown else None
    try:
        spec = Parts.of(record, only=record.stages[:1]).spec()
    except SyntaxError:
        return None
    if not spec.broken:
        return None
    return Exercise(spec.broken, spec.helpers.strip(), f"{spec.helpers}\n\n{spec.broken}".lstrip("\n"))
