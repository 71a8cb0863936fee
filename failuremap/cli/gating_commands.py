"""Gate a change: `gate` and `diff`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.option_defaults import JUDGING, with_settings
from failuremap.cli.shared_options import (
    ANY_PATH,
    GATE_REPEAT,
    judging_options,
    oracles_option,
    run_options,
    running_options_with,
)
from failuremap.writing.notices import warn

if TYPE_CHECKING:
    from failuremap.auditing.auditor import Auditor
    from failuremap.gating.settings_change import SettingsChange
    from failuremap.grading.oracles import Oracles
    from failuremap.sandbox.options import RunOptions


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH...]", type=ANY_PATH)
@click.option(
    "--base", required=True, metavar="REV", help="The branch or commit that the change is meant for."
)
@click.option("--allow-removals", is_flag=True, help="Do not fail the change for deleting records.")
@click.option("--audit", is_flag=True, help="Warn if a wrong repair passes a new or changed record.")
@oracles_option
@judging_options(repeat=GATE_REPEAT)
@running_options_with(*JUDGING, "retired")
def gate(
    paths: tuple[str, ...],
    base: str,
    allow_removals: bool,
    audit: bool,
    oracles: str | None,
    verbose: bool,
    form: str,
    output: str | None,
    repeat: int,
    strict: bool,
    retired: dict[str, str],
    settings: SettingsChange,
    **running: Any,
) -> None:
    """Judge the records that are new, changed or gone since the merge base of REV and HEAD.

    PATH defaults to the paths in the settings of both sides, or else to records/. The other settings are read
    from REV, and a change that loosens any is reported. Uncommitted and untracked files count as part of it.

    \b
    Examples:
      fmap gate --base origin/main
      fmap gate --base HEAD corpus/ --format junit -o gate.xml
    """
    from failuremap.gating.gate import Gate
    from failuremap.grading.oracles import Oracles
    from failuremap.verifying.reports.formats import report
    from failuremap.verifying.verifier import Verifier

    if oracles is not None and not audit:
        raise click.UsageError("--oracles needs --audit")
    options, given_oracles = run_options(**running), Oracles(oracles)
    change = Gate(
        base, settings, output, retired=retired, allow_removals=allow_removals, usual_repeat=GATE_REPEAT
    )
    verifier = Verifier(options, repeat=repeat, strict=strict, by_record=True)
    warn(str(change))
    given_oracles.warn_of_unmatched(change.ids())
    summary = report(
        "gate",
        change.rows(verifier, _auditor(options, given_oracles) if audit else None, given_oracles),
        verifier.environment,
        form=form,
        output=output,
        inputs=paths,
        verbose=verbose,
        count=change.count_rows,
        allowed=change.allowed,
    )
    sys.exit(summary.exit_code)


def _auditor(options: RunOptions, oracles: Oracles) -> Auditor:
    from failuremap.auditing.auditor import Auditor
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.verifying.verifier import Verifier

    return Auditor(ExamMaker(Verifier(options)), oracles, seed=0)


@click.command()
@click.argument("paths", nargs=-1, metavar="OLD NEW | [PATH...]", type=ANY_PATH)
@click.option("--base", metavar="REV", help="Compare the working tree with the merge base of REV and HEAD.")
@click.option(
    "--textconv",
    metavar="FILE",
    type=ANY_PATH,
    help="Print the records of one file as short lines, for git diff.",
)
@with_settings("paths", when="base")
def diff(
    paths: tuple[str, ...], base: str | None, textconv: str | None, settings: SettingsChange | None = None
) -> None:
    """Show what changed in records: prose, sources, checks and recordings. Nothing is run.

    OLD and NEW are files or folders. With --base, PATH defaults to the paths in the settings of both sides,
    or else to records/.

    \b
    Examples:
      fmap diff old/FX-1.json records/FX-1.json
      fmap diff --base origin/main
    """
    from failuremap.gating import diffing

    if textconv is not None:
        if paths or base is not None:
            raise click.UsageError("--textconv takes one FILE, and nothing else")
        if textconv != "-" and not os.path.exists(textconv):
            raise click.UsageError(f"{textconv!r}: no such file")
        diffing.print_as_text(textconv)
    elif base is not None and settings is not None:
        sys.exit(diffing.print_differences(diffing.since(base, settings.scope)))
    elif len(paths) == 2:
        sys.exit(diffing.print_differences(diffing.between(*paths)))
    else:
        raise click.UsageError("name OLD and NEW, or give --base REV")
