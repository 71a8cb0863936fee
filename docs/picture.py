"""Make the README's picture from a real run, in which one recording is forged: python docs/picture.py"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

DOCS = Path(__file__).resolve().parent
COLUMNS = 96
COMMAND = ["fmap", "verify", "records/"]

with tempfile.TemporaryDirectory() as folder:
    path = shutil.copytree(DOCS.parent / "records", Path(folder, "records")) / "FA-99646.json"
    record = json.loads(path.read_bytes())
    forged = record["verification"]["attempt"]
    forged["observations"][1]["actual"] = [-1, 1]
    forged["stdout"] = json.dumps({key: forged[key] for key in ("observations", "passed")}) + "\n"
    record["provenance"].pop("python")
    path.write_text(json.dumps(record, indent=2))
    environment = os.environ | {"FORCE_COLOR": "1", "COLUMNS": str(COLUMNS), "TERM": "xterm"}
    printed = subprocess.run(
        [sys.executable, "-m", "failuremap", *COMMAND[1:]],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    ).stdout

console = Console(file=io.StringIO(), record=True, width=COLUMNS)
console.print(Text(f"$ {' '.join(COMMAND)}\n") + Text.from_ansi(printed.rstrip()))
picture = console.export_svg(title="", unique_id="fmap")
# rich links to a web font, and to its own site.
(DOCS / "verify.svg").write_text(
    re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", picture, flags=re.DOTALL), "utf-8"
)
