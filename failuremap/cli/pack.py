from __future__ import annotations

from typing import Any

import click

from failuremap.cli.options import GATE_REPEAT, record_output_option, run_options, running_options


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@record_output_option
@click.option("--withhold-fixed", is_flag=True, help="Verify fixed.py, but leave it out of the record.")
@running_options
def pack(folder: str, output: str, withhold_fixed: bool, **running: Any) -> None:
    """Run a case folder's stages, and write its sealed record, if the gate would accept that.

    \b
    Example:
      fmap pack cases/page-count -o records/FX-123456.json
    """
    from failuremap.cli.saving import save
    from failuremap.corpus.cases.folder import read_folder
    from failuremap.workflows import packing
    from failuremap.workflows.verify import Verifier

    options, draft = run_options(**running), read_folder(folder)
    verifier = Verifier(options, repeat=GATE_REPEAT)
    save(
        lambda: packing.pack(draft, verifier, withhold_fixed=withhold_fixed, replacing=output),
        draft,
        verifier.environment,
        output,
    )
