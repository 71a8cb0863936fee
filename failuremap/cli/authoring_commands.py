"""Write a record: `mine`, `capture`, `new`, `pack`, `unpack`, `rerecord` and `import`."""

from __future__ import annotations

import os
import shlex
import sys
from functools import cache, partial
from typing import Any

import click

from failuremap.cli.option_defaults import JUDGING, with_settings
from failuremap.cli.shared_options import (
    ANY_PATH,
    GATE_REPEAT,
    folder_output_option,
    format_option,
    output_option,
    record_argument,
    records_option,
    run_options,
    running_options_with,
    running_options_without_settings,
)
from failuremap.errors import FAILED
from failuremap.writing.notices import say, warn_of


@click.command()
@click.argument("revisions", nargs=-1, metavar="[REVISIONS]...")
@folder_output_option
@click.option(
    "--source", "sources", multiple=True, metavar="PATH", help="The package, or a module.  [default: found]"
)
@click.option("--tests", multiple=True, metavar="PATH", help="A folder or file of tests.  [default: found]")
@format_option("text", "json")
@running_options_without_settings
def mine(
    revisions: tuple[str, ...],
    output: str,
    sources: tuple[str, ...],
    tests: tuple[str, ...],
    form: str,
    **running: Any,
) -> None:
    """Write a record for each commit whose own tests fail before it and pass after.

    Run it in a clone. REVISIONS are as for `git rev-list`, and by default the last 200 commits. All of the
    project's code runs in the sandbox, and the working tree is left alone.

    \b
    Examples:
      fmap mine -o records/
      fmap mine v2.0..HEAD -o records/
      fmap mine 'abc123^!' -o records/ --format json
    """
    from failuremap.mining.mining_report import mine_and_report

    sys.exit(mine_and_report(revisions, output, sources, tests, run_options(**running), form))


@click.command()
@click.argument("target", metavar="MODULE:FUNCTION")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
@output_option("Write the calls here.")
def capture(target: str, command: tuple[str, ...], output: str) -> None:
    """Run your tests, unconfined, and record the calls that they make of one function.

    Run it on the fixed code, where the tests pass. `fmap new --calls` turns the file into checks.

    \b
    Example:
      fmap capture pkg.sizes:natural_size -o calls.jsonl -- python -m pytest tests/test_sizes.py
    """
    from failuremap.capturing.capture import capture_to_file

    capture_to_file(target, command, output)


@click.command()
@click.argument("folder", metavar="DIR", type=ANY_PATH)
@click.option("--id", "record_id", metavar="ID", help="The record's id.  [default: a free FX- id]")
@records_option
@click.option("--function", metavar="NAME", help="Make the case from this function, or Class.method.")
@click.option("--broken", metavar="SOURCE", help="The file with the bug: a path, or REV:path.")
@click.option("--fixed", metavar="SOURCE", help="The file with the repair.")
@click.option("--attempt", metavar="SOURCE", help="A fix that falls short.  [default: a mutant of --broken]")
@click.option(
    "--calls",
    metavar="FILE",
    type=ANY_PATH,
    help="What fmap capture wrote, or lines of [arguments, expected].",
)
@running_options_with("records", "retired", "timeout", "memory")
def new(
    folder: str,
    record_id: str | None,
    records: str | None,
    retired: dict[str, str],
    function: str | None,
    calls: str | None,
    **others: Any,
) -> None:
    """Start a case as ordinary files: from a real bug and its tests, or a small working one to edit.

    \b
    Examples:
      fmap new cases/size --function natural_size --calls calls.jsonl \\
          --broken HEAD^:pkg/sizes.py --fixed HEAD:pkg/sizes.py
      fmap new cases/page-count
    """
    from failuremap.authoring.new_case import new_case

    sources = {
        stage: name for stage in ("broken", "attempt", "fixed") if (name := others.pop(stage)) is not None
    }
    if function is None and calls is None and not sources:
        chosen = new_case(folder, record_id, records, retired)
    elif function and calls and {"broken", "fixed"} <= sources.keys():
        from failuremap.capturing.deriving import derived_files

        files = partial(derived_files, folder, function, sources, calls, run_options(**others))
        chosen = new_case(folder, record_id, records, retired, files)
    else:
        raise click.UsageError(
            "a case from a real bug needs all of --function, --broken, --fixed and --calls"
        )
    say(f"wrote the case {chosen} to {folder}. Edit it, then make its record:")
    corpus = records if records and os.path.isdir(records) else "records"
    say(f"  fmap pack {shlex.quote(folder)} -o {shlex.quote(os.path.join(corpus, chosen))}.json")


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=ANY_PATH)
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
    from failuremap.authoring.packing import pack_folders
    from failuremap.verifying.verifier import Verifier

    options = run_options(**running)
    verifier = cache(lambda: Verifier(options, repeat=max(repeat, GATE_REPEAT), strict=strict))
    sys.exit(
        pack_folders(folders, output, verifier, withhold_fixed=withhold_fixed, publish_fixed=publish_fixed)
    )


@click.command()
@record_argument
@click.argument("folder", metavar="DIR", type=ANY_PATH)
@records_option
@click.option(
    "--shared", is_flag=True, help="Write what the stages have in common once, in files of its own."
)
@click.option("--accept-edits", is_flag=True, help="Write even a script that does not match its digest.")
@with_settings("records")
def unpack(name: str, folder: str, records: str | None, shared: bool, accept_edits: bool) -> None:
    """Turn a record into a case folder. Nothing is run.

    \b
    Example:
      fmap unpack FA-86501 cases/chunk-seeds --shared
    """
    from failuremap.authoring import new_case
    from failuremap.record.record import Rejected

    result = new_case.unpack(name, records, folder, shared=shared, accept_edits=accept_edits)
    if isinstance(result, Rejected):
        warn_of(result)
        sys.exit(FAILED)
    say(f"wrote the case {result} to {folder}")


@click.command("import")
@click.argument("page", type=ANY_PATH)
@output_option("Write the record here.")
@running_options_with(*JUDGING)
def importing(page: str, output: str, repeat: int = 1, strict: bool = False, **running: Any) -> None:
    """Make a record from the text of a case page, if its scripts do what the page says.

    \b
    Example:
      fmap import FA-11651.txt -o records/FA-11651.json
    """
    from failuremap.authoring.importing import could_be_imported, import_page, read_page
    from failuremap.authoring.recording import record_to_replace, save
    from failuremap.verifying.verifier import Verifier

    options, draft = run_options(**running), read_page(page)
    record_to_replace("import", output, draft, could_be_imported)
    verifier = Verifier(options, repeat=max(repeat, GATE_REPEAT), strict=strict)
    save(lambda: import_page(draft, verifier), draft, verifier.environment, output)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=ANY_PATH)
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
    from failuremap.authoring.rerecording import rerecord_and_report
    from failuremap.verifying.verifier import Verifier

    options = run_options(**running)
    verifier, sealer = (
        Verifier(options, repeat=runs, strict=strict, by_record=True)
        for runs in (repeat, max(repeat, GATE_REPEAT))
    )
    sys.exit(rerecord_and_report(paths, verifier, sealer))
