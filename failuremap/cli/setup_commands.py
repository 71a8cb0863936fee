"""Set up other tools: `schema` and `completion`."""

from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("name", type=click.Choice(["record", "report"]), default="record")
def schema(name: str) -> None:
    """Print the JSON Schema of a record, or of a report.

    \b
    Example:
      fmap schema > record.schema.json
    """
    from failuremap.corpus.discovery import schema_text

    click.echo(schema_text(name), nl=False)


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    It completes commands, options and ids.

    \b
    Examples:
      eval "$(fmap completion bash)"
      fmap completion fish | source
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "fmap", "_FMAP_COMPLETE").source())
