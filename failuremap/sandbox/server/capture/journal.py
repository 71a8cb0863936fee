"""The file, one for each process, in which `fmap capture` finds what happened in the tests."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_open = open  # a test may mock the built-in one


def write(folder: str, entry: dict[str, Any]) -> None:
    path = os.path.join(folder, f"{os.getpid()}.jsonl")
    try:
        with _open(path, "ab") as file:  # buffered, so that a write that the disk cuts short is an error
            file.write(json.dumps(entry).encode() + b"\n")
    except FileNotFoundError:  # this process has outlived the command
        return
    except OSError as error:
        error.filename = path
        raise
