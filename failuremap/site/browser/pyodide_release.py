"""The one release of Pyodide that pages run, and the digests that its files must have."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from failuremap.errors import InputError
from failuremap.record.digests import sha256_of

VERSION = "314.0.8"
DISTRIBUTION = f"https://cdn.jsdelivr.net/pyodide/v{VERSION}/full/"


class EngineFile(NamedTuple):
    name: str
    size: int
    sha256: str


# Its lock file is left out, since that lists only packages and a script gets none.
FILES = (
    EngineFile("pyodide.mjs", 17_758, "1bb8cc14f9405aaa7cd4e00c12edd0a8539de9cc026618d6ee5a9663f367dc70"),
    EngineFile(
        "pyodide.asm.mjs", 1_250_259, "22514b8be6980e28a02c8b1d6387ce8dfe666fc4edf8d547cff5dce29ff4d972"
    ),
    EngineFile(
        "pyodide.asm.wasm", 9_597_892, "e14d49ceca9b4a0e274ea918f3a898de2d3880b6e5573a6cfe1a2267ecc70329"
    ),
    EngineFile(
        "python_stdlib.zip", 2_545_550, "2bd3394a145bfbbe5bbc9d9d6ab9136abbb986c6fef6c142b3a2962227aa5c28"
    ),
)


def engine_in(folder: str) -> dict[EngineFile, bytes]:
    """The content of each file. Raises `InputError` unless the folder holds this very release."""
    remedy = f"--pyodide needs a folder such as node_modules/pyodide, after `npm install pyodide@{VERSION}`"
    contents = {}
    for file in FILES:
        path = os.path.join(folder, file.name)
        try:
            content = Path(path).read_bytes() if os.path.getsize(path) == file.size else b""
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}; {remedy}") from None
        if sha256_of(content) != file.sha256:
            raise InputError(f"{path} does not match its digest; {remedy}")
        contents[file] = content
    return contents
