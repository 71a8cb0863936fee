from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.errors import warn
from failuremap.cli.options import (
    GATE_REPEAT,
    judging_options,
    oracles_option,
    run_options,
    running_options_with,
)
from failuremap.cli.settings import JUDGING

if TYPE_CHECKING:
    from failuremap.model.options import RunOptions
    from failuremap.workflows.auditing.auditor import Auditor


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH...]", type=click.Path(readable=False))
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
    **running: Any,
) -> None:
    """Judge the records that are new, changed or gone since the merge base of REV and HEAD.

    PATH defaults to the paths in the settings, or else to records/. The settings are read from REV, so a
    change cannot loosen them. Uncommitted and untracked files count as part of the change.

    \b
    Examples:
      fmap gate --base origin/main
      fmap gate --base HEAD corpus/ --format junit -o gate.xml
    """
    from failuremap.cli.reporting import report
    from failuremap.corpus.lookup import DEFAULT_CORPUS
    from failuremap.workflows.gate import Gate
    from failuremap.workflows.verify import Verifier

    options = run_options(**running)
    change = Gate(base, paths or [DEFAULT_CORPUS], output, retired=retired, allow_removals=allow_removals)
    verifier = Verifier(options, repeat=repeat, strict=strict, by_record=True)
    changed, gone = len(change.changed), len(change.gone)
    warn(f"since the merge base {change.merge_base[:12]}: {changed:,} new or changed, {gone:,} gone")
    summary = report(
        change.rows(verifier, _auditor(options, oracles) if audit else None),
        verifier.environment,
        form=form,
        output=output,
        inputs=paths,
        verbose=verbose,
        count=lambda: changed + gone - len(change.allowed),
        allowed=change.allowed,
    )
    sys.exit(summary.exit_code)


def _auditor(options: RunOptions, oracles: str | None) -> Auditor:
    from failuremap.corpus.extra import Oracles
    from failuremap.workflows.auditing.auditor import Auditor
    from failuremap.workflows.grading.engine import Engine
    from failuremap.workflows.verify import Verifier

    return Auditor(Engine(Verifier(options)), Oracles(oracles), seed=0)
