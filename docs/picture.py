"""Make the README's pictures from real runs: FMAP_PYODIDE=DIR python docs/picture.py"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.text import Text

DOCS = Path(__file__).resolve().parent
COLUMNS = 96
COMMAND = ["fmap", "verify", "records/"]
CASE = "FA-11651"
# It no longer gives the right back, but it forgets that a rook can be captured.
REPAIR = """\
def solve(initial, events):
    lost = {"king_move", "rook_move"} & set(events)
    return initial and not lost"""


def draw_verifying():
    """A corpus in which one recording is forged."""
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


def draw_a_repair():
    """A repair that is tried on a case's page, in Chromium."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        record, engine = DOCS.parent / f"records/{CASE}.json", os.environ["FMAP_PYODIDE"]
        subprocess.run(
            [sys.executable, "-m", "failuremap", "site", record, "-o", folder, "--pyodide", engine],
            check=True,
        )
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 900}, device_scale_factor=1.5)
        page.goto(Path(folder, f"cases/{CASE}.html").as_uri())
        page.get_by_label("Your repair").fill(REPAIR)
        page.get_by_role("button", name="Run my repair").click()
        page.locator("#practice [data-result=failed]").wait_for(timeout=300_000)
        page.evaluate("scrollTo(0, 0)")
        top = page.locator("#practice .tools").bounding_box()["y"] - 12
        last = page.locator("#practice details[open] tbody tr").nth(3).bounding_box()
        clip = {"x": 0, "y": top, "width": 900, "height": last["y"] + last["height"] + 1 - top}
        page.screenshot(path=DOCS / "repair.png", clip=clip, full_page=True)


draw_verifying()
draw_a_repair()
