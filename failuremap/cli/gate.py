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
from failuremap.cli.oracles import warn_of_unmatched
from failuremap.cli.settings import JUDGING

if TYPE_CHECKING:
    from failuremap.corpus.extra import Oracles
    from failuremap.model.options import RunOptions
    from failuremap.workflows.auditing.auditor import Auditor
    from failuremap.workflows.settings_change import SettingsChange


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
    from failuremap.cli.reporting import report
    from failuremap.corpus.extra import Oracles
    from failuremap.workflows.gate import Gate
    from failuremap.workflows.verify import Verifier

    if oracles is not None and not audit:
        raise click.UsageError("--oracles needs --audit")
    options, given_oracles = run_options(**running), Oracles(oracles)
    change = Gate(
        base, settings, output, retired=retired, allow_removals=allow_removals, usual_repeat=GATE_REPEAT
    )
    verifier = Verifier(options, repeat=repeat, strict=strict, by_record=True)
    changed, gone = len(change.changed), len(change.gone)
    warn(f"since the merge base {change.merge_base[:12]}: {changed:,} new or changed, {gone:,} gone")
    warn_of_unmatched(given_oracles, change.ids())
    summary = report(
        change.rows(verifier, _auditor(options, given_oracles) if audit else None, given_oracles),
        verifier.environment,
        form=form,
        output=output,
        inputs=paths,
        verbose=verbose,
        count=lambda: changed + gone - len(change.allowed),
        allowed=change.allowed,
    )
    sys.exit(summary.exit_code)


def _auditor(options: RunOptions, oracles: Oracles) -> Auditor:
    from failuremap.workflows.auditing.auditor import Auditor
    from failuremap.workflows.grading.engine import Engine
    from failuremap.workflows.verify import Verifier

    return Auditor(Engine(Verifier(options)), oracles, seed=0)
