"""Read a case: `show`, `list` and `try`."""

from __future__ import annotations

import sys
from typing import Any

import click

from failuremap.cli.option_defaults import with_settings
from failuremap.cli.shared_options import (
    ANY_PATH,
    cache_option,
    extra_option,
    format_option,
    oracles_option,
    record_argument,
    records_option,
    run_options,
    running_options,
    tests_seed_option,
    trust_option,
)
from failuremap.errors import FAILED
from failuremap.writing.notices import terminal_on, warn_if_unconfined, warn_of


@click.command()
@record_argument
@records_option
@click.option("--full", is_flag=True, help="Unfold long fixture tables and long values.")
@format_option("text", "json")
@with_settings("records")
def show(name: str, records: str | None, full: bool, form: str) -> None:
    """Read one case as it was recorded. Nothing is run.

    \b
    Examples:
      fmap show FA-86501
      fmap show records/FA-99646.json --full
    """
    from failuremap.reading.case import read_case
    from failuremap.record.record import Rejected

    case = read_case(name, records)
    if isinstance(case, Rejected):
        warn_of(case)
        sys.exit(FAILED)
    if form == "json":
        from failuremap.reading.case import write_record

        write_record(case.record, sys.stdout)
    else:
        from failuremap.reading.case_view import CasePage

        terminal = terminal_on(sys.stdout)
        with terminal:
            CasePage(terminal, case, full=full).print()


@click.command("list")
@click.argument("paths", nargs=-1, metavar="[PATH...]", type=ANY_PATH)
@click.option("-s", "--search", default="", metavar="WORDS", help="Only records whose prose has every word.")
@click.option("--category", default="", metavar="TEXT", help="Only categories that hold this text.")
@click.option("--family", default="", metavar="TEXT", help="Only families that hold this text.")
@click.option("--group", default="", metavar="TEXT", help="Only evaluation groups that hold this text.")
@click.option("--stage", default="", metavar="NAME", help="Only records with this stage, such as fixed.")
@format_option("text", "json")
@with_settings("paths")
def listing(paths: tuple[str, ...], form: str, **query: str) -> None:
    """List a corpus as a table. Nothing is run.

    With no PATH it lists the settings' paths, or ./records, or else the bundled records. Case, accents and
    quotes do not count in a search.

    \b
    Examples:
      fmap list
      fmap list archive/ --category citation --search "negative offsets"
    """
    from failuremap.reading.search import Query, list_matching

    sys.exit(list_matching(paths, Query(**query), form))


@click.command("try")
@record_argument
@click.argument("file", type=ANY_PATH)
@records_option
@format_option("text", "json")
@oracles_option
@tests_seed_option
@extra_option
@trust_option
@cache_option
@running_options
def trying(
    name: str,
    file: str,
    records: str | None,
    form: str,
    oracles: str | None,
    seed: int,
    extra: str | None,
    trust_repairs: bool,
    cache: str | None,
    **running: Any,
) -> None:
    """Grade one repair, and show each check beside broken and attempt.

    FILE holds solve, its body, or a model's reply. The exit is 0 only if it is solved.

    \b
    Example:
      fmap try FA-99646 my_solve.py
    """
    from failuremap.evaluating.trying import exit_status, print_tried, try_repair, write_tried
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.hidden.stored_tests import read_extra
    from failuremap.grading.oracles import Oracles
    from failuremap.verifying.verifier import Verifier

    exam_maker = ExamMaker(
        Verifier(run_options(**running), cache=cache),
        trust_repairs=trust_repairs,
        extra=read_extra(extra),
        oracles=Oracles(oracles),
        seed=seed,
    )
    warn_if_unconfined(exam_maker.environment)
    tried = try_repair(name, records, file, exam_maker)
    if form == "json":
        write_tried(tried, exam_maker.environment, sys.stdout)
    else:
        print_tried(terminal_on(sys.stdout), tried)
    sys.exit(exit_status(tried.grade))
