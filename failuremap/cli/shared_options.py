"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from failuremap.cli.option_defaults import RUNNING, Command, NeededPaths, with_settings
from failuremap.errors import InputError
from failuremap.sizes import size_in

if TYPE_CHECKING:
    from failuremap.sandbox.options import RunOptions


Decorator = Callable[[Any], Any]
GATE_REPEAT = 5
ANY_PATH = click.Path(readable=False)  # whatever opens it says why it cannot, in our words
records_option = click.option(
    "--records",
    metavar="PATH",
    type=ANY_PATH,
    help="Where to look an id up, before the bundled records.  [default: ./records]",
)
trust_option = click.option(
    "--trust-repairs",
    is_flag=True,
    help="If a record is ungradable, run the repair inside its script, where it could forge a pass.",
)
paths_argument = click.argument("paths", cls=NeededPaths, nargs=-1, metavar="PATH...", type=ANY_PATH)
python_option = click.option(
    "--python",
    metavar="EXE",
    help="The interpreter for scripts, 3.9 or later. Where records are verified, `recorded` means the "
    "version that each names.  [default: fmap's own]",
)
cache_option = click.option(
    "--cache",
    metavar="DIR",
    type=ANY_PATH,
    help="Store the results of runs here, and reuse them. Whoever can write here can forge results.",
)
shard_option = click.option("--shard", metavar="I/N", help="Take only part I of N, counting from 1.")
oracles_option = click.option(
    "--oracles",
    metavar="DIR",
    type=ANY_PATH,
    help="A folder of files named ID.py, each of which takes the place of its record's oracle.",
)
tests_seed_option = click.option(
    "--seed",
    default=0,
    show_default=True,
    metavar="N",
    help="Seed for choosing the hidden tests. To keep them secret, choose a large seed and keep it secret.",
)
extra_option = click.option(
    "--extra",
    metavar="FILE",
    type=ANY_PATH,
    help="Use the hidden tests that fmap harden wrote to this file.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run scripts on the workers of this Dask scheduler."
)


def _size(text: str) -> int:
    try:
        return size_in(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def format_option(*formats: str) -> Decorator:
    return click.option(
        "--format",
        "form",
        type=click.Choice(formats),
        default="text",
        show_default=True,
        help="What to print.",
    )


def output_option(text: str, *, metavar: str = "FILE", required: bool = True) -> Decorator:
    return click.option("-o", "--output", required=required, metavar=metavar, type=ANY_PATH, help=text)


def _complete_id(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from failuremap.corpus.lookup import ids_by_file_name

    ids = {name for name in ids_by_file_name(ctx.params.get("records")) if name.startswith(typed.upper())}
    return [CompletionItem(name) for name in sorted(ids)] or [CompletionItem(typed, type="file")]


record_argument = click.argument("name", metavar="ID|PATH", shell_complete=_complete_id)
report_option = output_option("Write the report here.", required=False)


def _a_folder(_: click.Context, __: click.Parameter, name: str) -> str:
    if name in ("", "-"):
        raise click.BadParameter(f"{name!r} is not the name of a folder")
    return name


folder_output_option = click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False),
    callback=_a_folder,
    help="The folder to write to.",
)
_RUNNING = (
    click.option(
        "-j", "--jobs", type=int, metavar="N", help="Scripts to run at once.  [default: usable cores]"
    ),
    python_option,
    click.option("--timeout", type=float, metavar="SECONDS", help="Wall clock for one run.  [default: 10]"),
    click.option("--memory", type=_size, metavar="SIZE", help="Address space for one run.  [default: 1G]"),
    click.option(
        "--runner",
        type=click.Choice(["fork", "spawn", "wasm"]),
        help="Fork each run from a warm interpreter, start a fresh one, or make a WebAssembly instance.  "
        "[default: fork, or wasm where the kernel cannot confine]",
    ),
    click.option(
        "--allow-unconfined",
        is_flag=True,
        help="Where the kernel cannot confine scripts, run them anyway. Only for records that you trust.",
    ),
)


def _all_of(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def running_options_with(*settings: str) -> Decorator:
    return _all_of(*_RUNNING, with_settings(*settings))


running_options = running_options_with(*RUNNING)
running_options_without_settings = _all_of(*_RUNNING)


def judging_options(*, repeat: int) -> Decorator:
    return _all_of(
        click.option(
            "-v", "--verbose", is_flag=True, help="List every record, not only those with findings."
        ),
        format_option("text", "json", "jsonl", "junit", "sarif", "github"),
        report_option,
        strictness_options(repeat=repeat),
    )


def strictness_options(*, repeat: int) -> Decorator:
    return _all_of(
        click.option(
            "--repeat",
            default=repeat,
            show_default=True,
            metavar="K",
            help="Run each script K times, to find flaky ones.",
        ),
        click.option("--strict/--no-strict", default=False, help="Let warnings fail a record."),
    )


def run_options(**given: Any) -> RunOptions:
    from failuremap.sandbox.options import RunOptions

    return RunOptions(**{name: value for name, value in given.items() if value is not None})
