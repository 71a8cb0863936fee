"""The group of commands, and the entry point."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module

import click

from failuremap.cli.exits import HandlingGroup
from failuremap.version import __version__
from failuremap.writing.destinations import named

# For each heading of `--help`: the module that defines its commands, and their names.
_SECTIONS = {
    "Read a case": ("reading_commands", ["show", "list", "try"]),
    "Verify a corpus": ("verifying_commands", ["verify", "site", "doctor"]),
    "Gate a change": ("gating_commands", ["gate", "diff"]),
    "Write a record": (
        "authoring_commands",
        ["mine", "capture", "new", "pack", "unpack", "rerecord", "import"],
    ),
    "Audit its checks": ("auditing_commands", ["audit", "harden"]),
    "Evaluate a model": ("evaluating_commands", ["export", "score", "compare"]),
    "Set up other tools": ("setup_commands", ["schema", "completion"]),
}
_MODULES = {name: module for module, names in _SECTIONS.values() for name in names}


class _Commands(Mapping[str, click.Command]):
    """The commands by name. A command's module is imported only when that command is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        defined = vars(import_module(f"failuremap.cli.{_MODULES[name]}")).values()
        return next(item for item in defined if isinstance(item, click.Command) and item.name == name)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _SectionedGroup(HandlingGroup):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, (_, names) in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{name:{width}}", self.commands[name].get_short_help_str(200)) for name in names]
                )


@click.group(
    "fmap",
    cls=_SectionedGroup,
    commands=_Commands(),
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
    _set_up_for_windows()
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout = named(sys.stdout, "standard output")
    fmap(prog_name="fmap")


def _set_up_for_windows() -> None:
    if sys.platform != "win32":
        return
    # Else a `git.exe` among the records in the current folder would be run in place of git.
    os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")
