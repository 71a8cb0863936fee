from __future__ import annotations

from typing import Any

import click

from failuremap.cli.options import GATE_REPEAT, output_option, run_options, running_options_with
from failuremap.cli.settings import JUDGING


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
    from failuremap.cli.saving import record_to_replace, save
    from failuremap.corpus.cases.page import could_be_imported, read_page
    from failuremap.workflows.importing import import_page
    from failuremap.workflows.verify import Verifier

    options, draft = run_options(**running), read_page(page)
    record_to_replace(output, draft, could_be_imported)
    verifier = Verifier(options, repeat=max(repeat, GATE_REPEAT), strict=strict)
    save(lambda: import_page(draft, verifier), draft, verifier.environment, output)
