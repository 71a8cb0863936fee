"""The group of commands."""

from __future__ import annotations

import io
import os
import sys

import click

from failuremap.cli import (
    audit,
    capture,
    compare,
    completion,
    diff,
    doctor,
    export,
    gate,
    harden,
    importing,
    listing,
    new,
    pack,
    rerecord,
    schema,
    score,
    show,
    site,
    trying,
    unpack,
    verify,
    windows,
)
from failuremap.cli.errors import HandlingGroup
from failuremap.model.version import __version__
from failuremap.output.named_streams import named

SECTIONS = {
    "Read a case": [show.show, listing.listing, trying.trying],
    "Verify a corpus": [verify.verify, site.site, doctor.doctor],
    "Gate a change": [gate.gate, diff.diff],
    "Write a record": [
        capture.capture,
        new.new,
        pack.pack,
        unpack.unpack,
        rerecord.rerecord,
        importing.importing,
    ],
    "Audit its checks": [audit.audit, harden.harden],
    "Evaluate a model": [export.export, score.score, compare.compare],
    "Set up other tools": [schema.schema, completion.completion],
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
    windows.settle_in()
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout = named(sys.stdout, "standard output")
    fmap(prog_name="fmap")
