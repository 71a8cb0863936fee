from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, USAGE, warn
from failuremap.cli.options import GATE_REPEAT, output_option, run_options, running_options_with
from failuremap.cli.progress import progress_of
from failuremap.cli.settings import JUDGING
from failuremap.model.errors import InputError, RefusedError

if TYPE_CHECKING:
    from failuremap.model.draft import Draft
    from failuremap.workflows.recording import Attestation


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
    from failuremap.cli.saving import record_to_replace, save
    from failuremap.corpus.cases.folder import read_folder
    from failuremap.rules.drafting import may_be_packed_over
    from failuremap.workflows import packing
    from failuremap.workflows.verify import Verifier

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
