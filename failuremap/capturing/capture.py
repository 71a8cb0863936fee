"""`fmap capture`: running the user's tests, and recording the calls that they make of one function."""

from __future__ import annotations

import ast
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from failuremap.authoring.new_case import whole_harness
from failuremap.capturing.accepted_answers import CallSites, Usage
from failuremap.capturing.bundling.stage_programs import Reference, definitions_of, reserved_by, source_of
from failuremap.capturing.captured_calls import MOST_CALLS, Calls, LeftOut, calls_lines, warn_of_left_out
from failuremap.capturing.project_sources import Disk, absolute
from failuremap.capturing.recorder.credentials import Secrets, label_of
from failuremap.capturing.recorder.journal import EXPECTED_TO_FAIL
from failuremap.corpus.pieces import MAX_RECORD_BYTES
from failuremap.errors import InputError, RefusedError, SandboxError
from failuremap.record.json_values import counted
from failuremap.syntax.parsing import parsed
from failuremap.writing.destinations import report_destination
from failuremap.writing.notices import say, warn

_ROOM = MAX_RECORD_BYTES - (2 << 20)  # the rest is for the definitions
_MOST_REPEATS = 2  # a bug that keeps state may show only when a call is made again
_LONGEST_REASON = 500
_KEPT = (
    "call",
    "method",
    "gave",
    "raised",
    "is_lazy",
    "is_partial",
    "keywords",
    "iterators",
    "arguments",
    "outcome",
)
_Entry = dict[str, Any]
_KEEPER = Path(__file__).with_name("recorder") / "keeper.py"
_GRACE = 0.25  # seconds for the command to act on a Ctrl-C, which the terminal has sent to it too


def capture_to_file(target: str, command: Sequence[str], output: str) -> None:
    with report_destination("capture", output) as stream:
        calls, left_out = capture(target, command, 2 if stream is sys.stdout else None)
        warn_of_left_out(left_out)
        if not calls.entries:
            raise RefusedError(f"no call could be recorded, so {output} was not written")
        stream.writelines(calls_lines(target, calls))
    summary = f"wrote {output}: {counted(len(calls.entries), 'call')} of {target}"
    (warn if stream is sys.stdout else say)(summary + (f"; {len(left_out):,} left out" if left_out else ""))


def capture(target: str, command: Sequence[str], output: int | None) -> tuple[Calls, list[LeftOut]]:
    """Run the command, and return the calls that it makes of `target`, and those left out.

    The command prints to the descriptor `output`, or to our standard output if that is None.
    """
    module, function = _parted(target)
    entries = _recorded(command, module, function, output)
    secrets = Secrets(os.environ)  # the tests screen for their own environment, which may lack some of ours
    made = list(map(secrets.screened, _in_order([entry for entry in entries if "test" in entry])))
    if not made:
        raise RefusedError(_why_there_is_no_call(entries, module, function))
    files = Disk()
    references = {
        key: reference | {"file": absolute(reference["file"])}
        for entry in made
        for key, reference in entry.get("references", {}).items()
    }
    obstacles = {key: _obstacle_to(reference, files, secrets) for key, reference in references.items()}
    expected_to_fail = {entry["expected_to_fail"] for entry in entries if "expected_to_fail" in entry}
    kept, left_out = _sorted_out(made, obstacles, expected_to_fail)
    used = {key: references[key] for entry in kept for key in entry["references"]}
    home = absolute(next(entry["watching"] for entry in entries if "watching" in entry))
    definitions = definitions_of(used, files, home, reserved_by(whole_harness()))
    if secret := _secret_in(definitions.source, secrets):
        raise RefusedError(f"the source of the calls' classes holds {secret}, so nothing was written")
    lines = [
        {"label": label_of(entry)} | {key: entry[key] for key in _KEPT if key in entry} | {"usage": usage}
        for entry, usage in zip(kept, _usages(kept, function, files), strict=True)
    ]
    return Calls(lines, definitions), left_out


def _parted(target: str) -> tuple[str, str]:
    module, _, function = target.rpartition(":")
    if module.endswith(".py"):
        module = ".".join(Path(module.removesuffix(".py")).parts).strip("./").removesuffix(".__init__")
    if not (
        all(map(str.isidentifier, function.split(".", 1))) and re.fullmatch(r"[\w-]+(\.[\w-]+)*", module)
    ):
        raise InputError(
            f"expected MODULE:FUNCTION, such as pkg.sizes:natural_size or pkg.sizes:Table.add; not {target!r}"
        )
    return module, function


def _recorded(command: Sequence[str], module: str, function: str, output: int | None) -> list[_Entry]:
    home = Path(__file__).parents[1]
    hook = (home / "capturing" / "recorder" / "sitecustomize.py").read_text("utf-8")
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    with tempfile.TemporaryDirectory(prefix="fmap-capture-") as folder:
        Path(folder, "sitecustomize.py").write_text(
            f"{hook}\ninstall{(str(home), module, function)!a}\n", "utf-8"
        )
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, (folder, environment.get("PYTHONPATH"))))
        with _finished(command, environment, output, folder) as status:
            if not status:
                return [entry for path in Path(folder).glob("*.jsonl") for entry in _entries_in(path)]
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


def _obstacle_to(reference: Reference, files: Disk, secrets: Secrets) -> str | None:
    """Why a class or function cannot be taken from its file, or None if it can."""
    try:
        secret = _secret_in(source_of(reference, files), secrets)
    except RefusedError as error:
        return str(error)
    return secret and f"the source of {reference['name']} holds {secret}"


def _secret_in(source: str, secrets: Secrets) -> str | None:
    """A literal is looked at too, since its source may have escapes, or be split over lines."""
    constants = (node.value for node in ast.walk(parsed(source)) if isinstance(node, ast.Constant))
    return secrets.held_by(source, [value for value in constants if isinstance(value, str | bytes)])


def _sorted_out(
    made: list[_Entry], obstacles: dict[str, str | None], expected_to_fail: set[str]
) -> tuple[list[_Entry], list[LeftOut]]:
    kept: list[_Entry] = []
    left_out, room, repeats = [], _ROOM, Counter[tuple[Any, ...]]()
    for entry in made:
        reason = entry.get("left_out") or next(filter(None, map(obstacles.get, entry["references"])), None)
        if entry["test"] in expected_to_fail:
            reason = EXPECTED_TO_FAIL
        if not reason:
            repeats[
                call := (entry["test"], entry.get("arguments", entry["call"]), entry.get("outcome", ""))
            ] += 1
            if repeats[call] > _MOST_REPEATS:
                continue
            if (size := len(json.dumps(entry))) > room or len(kept) == MOST_CALLS:
                reason = "the file is full"
        if reason:
            left_out.append(LeftOut(label_of(entry), reason[:_LONGEST_REASON]))
        else:
            kept.append(entry)
            room -= size
    return kept, left_out


def _usages(entries: list[_Entry], function: str, files: Disk) -> list[Usage]:
    @cache
    def sites_in(path: str, name: str) -> CallSites | None:
        try:
            return CallSites(parsed(files.read(absolute(path)) or ""), name)
        except (RefusedError, InputError, SyntaxError):
            return None

    @cache
    def usage_at(name: str, path: str, line: int) -> Usage:
        sites = sites_in(path, name)
        return sites.usage_at(line) if sites else {}

    return [
        usage_at(entry.get("method", function), *entry["site"]) if entry["site"] else {} for entry in entries
    ]


def _why_there_is_no_call(entries: list[_Entry], module: str, function: str) -> str:
    said = {key: value for entry in entries for key, value in entry.items()}
    if "watching" in said:
        return f"the command imported {module}, but never called {function} through it"
    if "lacking" in said:
        return f"{said['lacking']} has no {'method' if '.' in function else 'function'} {function}"
    if said.get("namesake") not in (None, "__main__"):
        return f"the command never imported {module}; it did import {said['namesake']}, so try that name"
    return (
        f"the command never imported {module}. It must run Python 3.9 or later, and leave PYTHONPATH in "
        "force: `python -I`, `-E` and `-S`, tox, and `env PYTHONPATH=...` do not"
    )


@contextmanager
def _finished(
    command: Sequence[str], environment: Mapping[str, str], output: int | None, folder: str
) -> Iterator[int]:
    """Run the command to its end, and give its exit status. `folder` lasts only until the block ends.

    It runs under a keeper, so that nothing of it outlives a killed `fmap`.
    The command prints to the descriptor `output`, or to our standard output if that is None.
    """
    its_input, our_output = os.pipe()
    our_input, its_output = os.pipe()
    with _keeper(its_input, its_output, output), open(our_input, "rb") as answers:
        try:
            with open(our_output, "wb", closefd=False) as to_the_keeper:
                request = {"command": list(command), "environment": dict(environment), "folder": folder}
                to_the_keeper.write(json.dumps(request).encode() + b"\n")
            ending = json.loads(answers.readline() or "{}")
            if "error" in ending:
                raise InputError(f"cannot run {command[0]}: {ending['error']}")
            if not ending:
                raise SandboxError(f"the process that ran {command[0]} was killed, so nothing was written")
            try:
                yield ending["status"]
            finally:
                with suppress(OSError):
                    os.write(our_output, b"done\n")
        except KeyboardInterrupt:
            time.sleep(_GRACE)
            raise
        finally:
            os.close(our_output)


def _keeper(its_input: int, its_output: int, output: int | None) -> subprocess.Popen[bytes]:
    start, pipes = [sys.executable, "-I", "-S", str(_KEEPER)], [its_input, its_output]
    try:
        if sys.platform == "win32":
            import msvcrt

            handles = list(map(msvcrt.get_osfhandle, pipes))
            for handle in handles:
                os.set_handle_inheritable(handle, True)
            details = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
            start[0] = getattr(sys, "_base_executable", start[0])  # a venv's launcher would stand between
            return subprocess.Popen([*start, *map(str, handles)], stdout=output, startupinfo=details)
        return subprocess.Popen([*start, *map(str, pipes)], stdout=output, pass_fds=pipes)
    finally:
        for pipe in pipes:
            os.close(pipe)
