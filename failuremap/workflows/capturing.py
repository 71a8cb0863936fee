"""Running the user's tests, and recording the calls that they make of one function."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from failuremap.corpus.cases.calls import MOST_CALLS
from failuremap.corpus.cases.skeleton import whole_harness
from failuremap.corpus.cases.sources import Disk, absolute
from failuremap.corpus.streams.splitting import MAX_RECORD_BYTES
from failuremap.model.calls import Calls, LeftOut
from failuremap.model.errors import InputError, RefusedError
from failuremap.rules.bundling.definitions import definitions_of, obstacle_to
from failuremap.rules.bundling.stages import reserved_by
from failuremap.sandbox import server

_ROOM = MAX_RECORD_BYTES - (2 << 20)  # the rest is for the definitions
_MOST_REPEATS = 2  # a bug that keeps state may show only when a call is made again
_KEPT = ("call", "gave", "raised", "is_lazy", "is_partial", "keywords", "iterators", "arguments", "outcome")
_Entry = dict[str, Any]


def capture(target: str, command: Sequence[str], output: int | None) -> tuple[Calls, list[LeftOut]]:
    """Run the command, and return the calls that it makes of `target`, and those left out.

    The command prints to the descriptor `output`, or to our standard output if that is None.
    """
    module, function = _parted(target)
    with tempfile.TemporaryDirectory(prefix="fmap-capture-") as folder:
        _run(command, module, function, folder, output)
        entries = [entry for path in Path(folder).glob("*.jsonl") for entry in _entries_in(path)]
    made = _in_order([entry for entry in entries if "test" in entry])
    if not made:
        raise RefusedError(_why_there_is_no_call(entries, module, function))
    files = Disk()
    references = {
        key: reference | {"file": absolute(reference["file"])}
        for entry in made
        for key, reference in entry.get("references", {}).items()
    }
    obstacles = {key: obstacle_to(reference, files) for key, reference in references.items()}
    kept, left_out = _sorted_out(made, obstacles)
    used = {key: references[key] for entry in kept for key in entry["references"]}
    home = absolute(next(entry["watching"] for entry in entries if "watching" in entry))
    definitions = definitions_of(used, files, home, reserved_by(whole_harness()))
    lines = [{"label": _label(entry)} | {key: entry[key] for key in _KEPT if key in entry} for entry in kept]
    return Calls(lines, definitions), left_out


def _parted(target: str) -> tuple[str, str]:
    module, _, function = target.rpartition(":")
    if module.endswith(".py"):
        module = ".".join(Path(module.removesuffix(".py")).parts).strip("./").removesuffix(".__init__")
    if module and "." in function:
        raise InputError(
            f"{function} is no function at the top level of its module; methods are not captured"
        )
    if not (function.isidentifier() and re.fullmatch(r"[\w-]+(\.[\w-]+)*", module)):
        raise InputError(f"expected MODULE:FUNCTION, such as pkg.sizes:natural_size; not {target!r}")
    return module, function


def _run(command: Sequence[str], module: str, function: str, folder: str, output: int | None) -> None:
    home = Path(server.__file__).parent
    hook = (home / "capture" / "sitecustomize.py").read_text("utf-8")
    Path(folder, "sitecustomize.py").write_text(
        f"{hook}\ninstall{(str(home), module, function)!a}\n", "utf-8"
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (folder, environment.get("PYTHONPATH"))))
    try:
        status = subprocess.run(command, env=environment, stdout=output).returncode
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        raise RefusedError(
            f"the command {ending}, so the answers may be wrong and nothing was written; "
            "run it where the tests pass, which is on the fixed code"
        )


def _entries_in(path: Path) -> Iterator[_Entry]:
    with path.open("rb") as file:
        for line in file:
            with suppress(ValueError):  # a process may have been killed as it wrote
                yield json.loads(line) | {"process": path.stem}


def _in_order(entries: list[_Entry]) -> list[_Entry]:
    """The calls in the order made.

    Calls from several processes have no fixed order, so they go by test name.
    """
    is_one_process = len({entry["process"] for entry in entries}) == 1

    def place(entry: _Entry) -> tuple[str, int]:
        padded = re.sub(r"[0-9]+", lambda number: number[0].zfill(9), entry["test"])
        return "" if is_one_process else padded, entry["at"]

    return sorted(entries, key=place)


def _sorted_out(made: list[_Entry], obstacles: dict[str, str | None]) -> tuple[list[_Entry], list[LeftOut]]:
    kept: list[_Entry] = []
    left_out, room, repeats = [], _ROOM, Counter[tuple[str, ...]]()
    for entry in made:
        reason = entry.get("left_out") or next(filter(None, map(obstacles.get, entry["references"])), None)
        if not reason:
            repeats[call := (entry["test"], entry["arguments"], entry["outcome"])] += 1
            if repeats[call] > _MOST_REPEATS:
                continue
            if (size := len(json.dumps(entry))) > room or len(kept) == MOST_CALLS:
                reason = "the file is full"
        if reason:
            left_out.append(LeftOut(_label(entry), reason))
        else:
            kept.append(entry)
            room -= size
    return kept, left_out


def _label(entry: _Entry) -> str:
    """The test's name, without that of its file."""
    return str(entry["test"].split("::", 1)[-1] or "call")


def _why_there_is_no_call(entries: list[_Entry], module: str, function: str) -> str:
    said = {key: value for entry in entries for key, value in entry.items()}
    if "watching" in said:
        return f"the command imported {module}, but never called {function} through it"
    if "lacking" in said:
        return f"{said['lacking']} has no function {function}"
    if said.get("namesake") not in (None, "__main__"):
        return f"the command never imported {module}; it did import {said['namesake']}, so try that name"
    return (
        f"the command never imported {module}. It must run Python 3.9 or later, and leave PYTHONPATH in "
        "force: `python -I`, `-E` and `-S`, tox, and `env PYTHONPATH=...` do not"
    )
