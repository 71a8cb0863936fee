"""Writing a record that has just been made, or saying why there is none."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import click

from failuremap.authoring.drafts import Draft
from failuremap.authoring.recording import Attestation
from failuremap.cli.exits import CANNOT_JUDGE, FAILED, USAGE, say, warn, warn_if_unconfined, warn_of
from failuremap.cli.reporting import progress_of
from failuremap.cli.shared_options import (
    GATE_REPEAT,
    JUDGING,
    output_option,
    record_argument,
    records_option,
    run_options,
    running_options_with,
    with_settings,
)
from failuremap.corpus.loader import lone_record
from failuremap.errors import InputError, RefusedError
from failuremap.record.findings import Code, Finding, Severity
from failuremap.sandbox.options import Environment
from failuremap.verifying.rows import Status
from failuremap.writing.destinations import destination, is_at_stake, refuse_to_replace
from failuremap.writing.escaping import json_text


def record_to_replace(
    output: str, draft: Draft, is_own: Callable[[Mapping[str, Any]], bool]
) -> Mapping[str, Any] | None:
    """The record that is at `output`, if any. It must have the draft's id, and `is_own` must accept it."""
    old = lone_record(output) if is_at_stake(output) else None
    if old and (other := old.get("id")) != draft.data.get("id"):
        raise InputError(f"{output} holds another record, {other!s:.100}, which would be lost")
    command = str(click.get_current_context().command.name)
    refuse_to_replace(output, command, lambda _: old is not None and is_own(old), draft.inputs)
    return old


def save(make: Callable[[], Attestation], draft: Draft, environment: Environment, output: str) -> None:
    """Call `make`, and write its record to `output`, or print the findings and exit if there is none.

    An `output` that cannot be written is refused first, before `make` runs any script.
    """
    warn_if_unconfined(environment)
    with destination(output) as stream:
        attestation = make()
        for line in dict.fromkeys(_described(finding, draft) for finding in attestation.findings):
            warn(line)
        for line in attestation.advice:
            warn(f"{draft.places['']}: {line}")
        if attestation.record is None:
            warn(f"{output} was not written")
            sys.exit(CANNOT_JUDGE if attestation.status is Status.ERROR else FAILED)
        stream.write(json_text(attestation.record, indent=2) + "\n")
    if stream is not sys.stdout:
        record = attestation.record
        stages = ", ".join(record["implementations"])
        say(f"wrote {output}: {record['id']} verifies, with the stages {stages}")
        if attestation.withheld:
            say(f"withheld: {', '.join(attestation.withheld)}")


def _described(finding: Finding, draft: Draft) -> str:
    level = " (warning)" if finding.severity is Severity.WARNING else ""
    field = f" at {finding.pointer}" if finding.code is Code.SCHEMA and finding.pointer else ""
    return f"{draft.place_of(finding)}: {finding.code}{level}{field}: {finding.message}"


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=click.Path(readable=False))
@output_option(
    "Write the record here; or, if this ends with a slash, each record to ID.json in this folder.",
    metavar="FILE|DIR/",
)
@click.option(
    "--withhold-fixed",
    is_flag=True,
    help="Verify fixed.py, but leave it out of the record, with all that gives it away.",
)
@click.option("--publish-fixed", is_flag=True, help="Put in the record a repair that was withheld.")
@running_options_with(*JUDGING)
def pack(
    folders: tuple[str, ...],
    output: str,
    withhold_fixed: bool,
    publish_fixed: bool,
    repeat: int = 1,
    strict: bool = False,
    **running: Any,
) -> None:
    """Run each case folder's stages, and write its sealed record, if the gate would accept that.

    \b
    Examples:
      fmap pack cases/page-count -o records/FX-123456.json
      fmap pack cases/* -o records/
    """
    if len(folders) > 1 and not output.endswith(("/", os.sep)):
        raise click.UsageError("several cases need a folder to go to: -o DIR/, with the slash")
    if withhold_fixed and publish_fixed:
        raise click.UsageError("give --withhold-fixed or --publish-fixed, not both")
    from failuremap.authoring import packing
    from failuremap.authoring.case_folder import read_folder
    from failuremap.authoring.drafts import may_be_packed_over
    from failuremap.verifying.verifier import Verifier

    options, status = run_options(**running), 0
    verifier = cache(lambda: Verifier(options, repeat=max(repeat, GATE_REPEAT), strict=strict))
    packed: dict[str, str] = {}

    def packed_with_progress(folder: str, draft: Draft, old: Mapping[str, Any] | None) -> Attestation:
        with progress_of(folder) as progress:
            return packing.pack(draft, verifier(), progress, withhold_fixed=withhold_fixed, replacing=old)

    for folder in dict.fromkeys(folders):
        try:
            draft = read_folder(folder)
            file = _file_for(draft, output) if output.endswith(("/", os.sep)) else output
            if (first := packed.setdefault(file, folder)) != folder:
                raise InputError(f"{folder} has the id of {first}, so it was not packed")
            old = record_to_replace(file, draft, partial(may_be_packed_over, draft=draft.data))
            if not (withhold_fixed or publish_fixed):
                packing.refuse_to_reveal(draft, old, file)
            save(partial(packed_with_progress, folder, draft, old), draft, verifier().environment, file)
        except (InputError, RefusedError) as error:
            warn(str(error))
            status = max(status, USAGE if isinstance(error, InputError) else FAILED)
        except SystemExit as end:  # `save` has said why
            status = max(status, FAILED if end.code == FAILED else CANNOT_JUDGE)
    sys.exit(status)


def _file_for(draft: Draft, folder: str) -> str:
    from failuremap.corpus.lookup import ID

    if not (isinstance(name := draft.data.get("id"), str) and ID.fullmatch(name)):
        raise RefusedError(
            f"{draft.places['']}: an id is capital letters, a hyphen and digits; not {name!r:.60}"
        )
    return os.path.join(folder, f"{name}.json")


@click.command()
@record_argument
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@records_option
@click.option(
    "--shared", is_flag=True, help="Write what the stages have in common once, in files of its own."
)
@with_settings("records")
def unpack(name: str, folder: str, records: str | None, shared: bool) -> None:
    """Turn a record into a case folder. Nothing is run.

    \b
    Example:
      fmap unpack FA-86501 cases/chunk-seeds --shared
    """
    from failuremap.authoring import new_case
    from failuremap.record.record import Rejected

    result = new_case.unpack(name, records, folder, shared=shared)
    if isinstance(result, Rejected):
        warn_of(result)
        sys.exit(FAILED)
    say(f"wrote the case {result} to {folder}")


@click.command("import")
@click.argument("page", type=click.Path(readable=False))
@output_option("Write the record here.")
@running_options_with(*JUDGING)
def importing(page: str, output: str, repeat: int = 1, strict: bool = False, **running: Any) -> None:
    """Make a record from the text of a case page, if its scripts do what the page says.

    \b
    Example:
      fmap import FA-11651.txt -o records/FA-11651.json
    """
    from failuremap.authoring.importing import import_page
    from failuremap.authoring.page_reading import could_be_imported, read_page
    from failuremap.verifying.verifier import Verifier

    options, draft = run_options(**running), read_page(page)
    record_to_replace(output, draft, could_be_imported)
    verifier = Verifier(options, repeat=max(repeat, GATE_REPEAT), strict=strict)
    save(lambda: import_page(draft, verifier), draft, verifier.environment, output)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False))
@running_options_with(*JUDGING)
def rerecord(paths: tuple[str, ...], repeat: int = 1, strict: bool = False, **running: Any) -> None:
    """Update, in place, each record whose output a new Python words differently, and show what changed.

    The record gets the new output and a new seal. It is refused if it differs under the version that it
    names, if a check changes its outcome, if a value becomes an exception or the reverse, or if it has any
    other fault.

    \b
    Example:
      fmap rerecord records/ --python python3.13
    """
    from failuremap.authoring import rerecording
    from failuremap.verifying.reports.text_report import print_difference, print_findings
    from failuremap.verifying.rows import Status, Summary
    from failuremap.verifying.verifier import Verifier
    from failuremap.writing.terminal import Terminal

    options = run_options(**running)
    verifier, sealer = (
        Verifier(options, repeat=runs, strict=strict, by_record=True)
        for runs in (repeat, max(repeat, GATE_REPEAT))
    )
    warn_if_unconfined(verifier.environment)
    terminal, others, renewed = Terminal(sys.stdout), Summary(), 0
    for item in rerecording.rerecord(paths, verifier, sealer):
        if isinstance(item, rerecording.Renewal):
            print_difference(terminal, item.difference)
            if item.lacking:
                warn(f"{item.row.id}: no {item.lacking} was found, so its old recording was not confirmed")
            renewed += 1
            continue
        others = others.including(row := item.row)
        if row.status is not Status.VERIFIED:
            name = (f"{row.id}  " if row.id else "", "bold")
            terminal.whole(("refused  ", "bold red"), name, f"{row.origin}  {item.cause}".rstrip())
            print_findings(terminal, row.origin, row.findings)
            terminal.line()
    refused = others.failed + others.errors
    say(f"{renewed:,} recorded again, {others.verified:,} unchanged, {refused:,} refused")
    sys.exit(others.exit_code)
