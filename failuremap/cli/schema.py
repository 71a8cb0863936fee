from __future__ import annotations

import click


@click.command()
@click.argument("name", type=click.Choice(["record", "report"]), default="record")
def schema(name: str) -> None:
    """Print the JSON Schema of a record, or of a report.

    \b
    Example:
      fmap schema > record.schema.json
    """
    from failuremap.corpus.bundled import schema_text

    click.echo(schema_text(name), nl=False)
