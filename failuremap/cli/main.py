"""The group of commands."""

from __future__ import annotations

import io
import os
import sys

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from failuremap.cli import (
    auditing_commands,
    authoring_commands,
    capturing_commands,
    evaluating_commands,
    exits,
    gating_commands,
    reading_commands,
    site_command,
    verifying_commands,
)
from failuremap.cli.exits import HandlingGroup
from failuremap.version import __version__
from failuremap.writing.destinations import named

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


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


SECTIONS = {
    "Read a case": [reading_commands.show, reading_commands.listing, evaluating_commands.trying],
    "Verify a corpus": [verifying_commands.verify, site_command.site, verifying_commands.doctor],
    "Gate a change": [gating_commands.gate, gating_commands.diff],
    "Write a record": [
        capturing_commands.capture,
        capturing_commands.new,
        authoring_commands.pack,
        authoring_commands.unpack,
        authoring_commands.rerecord,
        authoring_commands.importing,
    ],
    "Audit its checks": [auditing_commands.audit, auditing_commands.harden],
    "Evaluate a model": [evaluating_commands.export, evaluating_commands.score, evaluating_commands.compare],
    "Set up other tools": [reading_commands.schema, completion],
}


class _SectionedGroup(HandlingGroup):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, commands in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{command.name:{width}}", command.get_short_help_str(200)) for command in commands]
                )


@click.group(
    "fmap",
    cls=_SectionedGroup,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="fmap", message="%(prog)s %(version)s")
def fmap() -> None:
    """Verify failure records by running them in a sandbox, audit their checks, and grade repairs.

    \b
    Examples:
      fmap verify records/
      fmap show FA-86501

    \b
    Exit status:
      0    nothing failed
      1    something failed
      2    wrong usage, an unknown id, or paths that hold no record
      3    something could not be judged, or scripts cannot be confined
      130  interrupted
    """


def main() -> None:
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # the caller closed it; no pipe may reuse its descriptor
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a record may hold what the terminal cannot show
    exits.settle_in()
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout = named(sys.stdout, "standard output")
    fmap(prog_name="fmap")
