"""What a site needs so that its pages can run Python: its files, and what each page must allow and hold."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

from failuremap.record.digests import sha256_of
from failuremap.record.record import ORACLE_FIELD, Record
from failuremap.sandbox.options import MAX_LARGE_STREAM_BYTES, MAX_STREAM_BYTES, RunOptions
from failuremap.site.browser.pyodide_release import DISTRIBUTION, FILES, VERSION, engine_in
from failuremap.site.browser.shipped_python import shipped_python

_OF_THE_PAGE = ("editor.js", "download.js", "python.js", "panels.js")
_IMPORT = re.compile(r"(?:import|from) ([\w.]{1,60})")
_MOST_IMPORTS = 200
# A frame keeps to its page's policy as well as to its own, so the page must allow this too.
_FRAMES_SCRIPTS = "'sha256-{}' blob: 'wasm-unsafe-eval'"
_FRAME = (
    '<!DOCTYPE html><meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; script-src {}; worker-src data:\"><script>{}</script>"
)


class BrowserOffer:
    """With the folder `pyodide`, the site holds the engine. Otherwise a page downloads it when asked to.

    `files` are by their addresses in the site. `allowed` has what a case's page adds to its content policy.
    """

    def __init__(self, pyodide: str | None, timeout: float) -> None:
        self.files: dict[str, bytes] = {}
        self.style = self._added("browser.css", _text("browser.css").encode())
        self.script = self._added("browser.js", _in_one_scope(*map(_text, _OF_THE_PAGE)).encode())
        frame = _text("frame.js")
        scripts = _FRAMES_SCRIPTS.format(_in_base64(hashlib.sha256(frame.encode()).digest()))
        self.allowed = {"script-src": scripts, "worker-src": "data:", "connect-src": "blob:"}
        parts = {
            "frame": _FRAME.format(scripts, frame),
            "worker": _text("worker.js"),
            "library": shipped_python(),
        }
        self._settings: dict[str, object] = {
            "parts": self._added_as_a_script("parts", parts),
            "seconds": max(timeout, RunOptions().timeout),  # a reader's machine may be slower
            "mostBytes": [
                MAX_STREAM_BYTES,
                MAX_STREAM_BYTES,
                MAX_LARGE_STREAM_BYTES,
            ],  # the last is of our notes
        }
        if pyodide is None:
            addresses = [DISTRIBUTION + file.name for file in FILES]
            self.allowed["connect-src"] += f" {DISTRIBUTION}"
        else:
            contents = engine_in(pyodide)
            addresses = [self._added(file.name, content) for file, content in contents.items()]
            # A page that is opened from disk can fetch nothing, but may load a script.
            packed = {
                file.name: _in_base64(gzip.compress(content, 1, mtime=0))
                for file, content in contents.items()
            }
            self._settings["fromDisk"] = self._added_as_a_script("from_disk", packed)
        self._settings["engine"] = [
            {"name": name, "size": size, "sha256": _in_base64(bytes.fromhex(sha256)), "address": address}
            for (name, size, sha256), address in zip(FILES, addresses, strict=True)
        ]
        source = urlsplit(DISTRIBUTION).hostname if pyodide is None else "this site"
        self.download = f"Pyodide {VERSION} ({sum(file.size for file in FILES) / 1e6:.1f} MB) from {source}"

    def settings(self, root: str, record: Record, broken: str, *, is_offered: bool) -> str:
        """What a page's script is told, as JSON. A record that `is_offered` is in the page already."""
        imports = (found[1] for line in record.stages[0].source.split("\n") if (found := _IMPORT.match(line)))
        wanted = {name for name in imports if name.partition(".")[0] in sys.stdlib_module_names}
        own: dict[str, object] = {"root": root, "broken": broken, "imports": sorted(wanted)[:_MOST_IMPORTS]}
        if not is_offered:
            public = {key: value for key, value in record.data.items() if key != ORACLE_FIELD}
            own["record"] = _in_base64(gzip.compress(json.dumps(public).encode(), 6, mtime=0))
        return json.dumps(self._settings | own)

    def _added(self, name: str, content: bytes) -> str:
        stem, _, ending = name.rpartition(".")
        self.files[address := f"assets/{stem}.{sha256_of(content)[:16]}.{ending}"] = content
        return address

    def _added_as_a_script(self, name: str, value: object) -> str:
        return self._added(f"{name}.js", f"document.currentScript.value = {json.dumps(value)};\n".encode())


def _text(name: str) -> str:
    return (Path(__file__).with_name("scripts") / name).read_text("utf-8")


def _in_one_scope(*scripts: str) -> str:
    return '"use strict";\n{\n' + "\n".join(scripts) + "}\n"


def _in_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
