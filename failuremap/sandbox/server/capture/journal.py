"""The file, one for each process, in which `fmap capture` finds what happened in the tests."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_open = open  # a test may mock the built-in one


def write(folder: str, entry: dict[str, Any]) -> None:
    try:
        with _open(os.path.join(folder, f"{os.getpid()}.jsonl"), "ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")
    except FileNotFoundError:  # this process has outlived the command
        return
