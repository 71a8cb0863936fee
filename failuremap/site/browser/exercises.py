"""The code from which a reader starts to repair a case."""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

from failuremap.grading.script_parts import Parts
from failuremap.projects.project_prompt import shown_code
from failuremap.projects.project_script import END_OF_THE_MENDS, mends_in
from failuremap.record.record import Record, Stage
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
        return Exercise(targets_in_full(record.stages[0]) or shown, "", shown) if shown else None
    try:
        spec = Parts.of(record, only=record.stages[:1]).spec()
    except SyntaxError:
        return None
    if not spec.broken:
        return None
    return Exercise(spec.broken, spec.helpers.strip(), f"{spec.helpers}\n\n{spec.broken}".lstrip("\n"))


def targets_in_full(stage: Stage) -> str:
    """The pieces of a project that a stage mends. A prompt leaves out some bodies, and adds outlines."""
    mends = mends_in(stage.source.partition(END_OF_THE_MENDS)[0]) or ()
    pieces = [mend for mend in mends if mend.text.strip()]
    return "\n\n".join(
        f"# From {inert(path)}\n" + "\n\n".join(mend.text for mend in own)
        for path, own in groupby(pieces, key=lambda mend: mend.path)
    )
