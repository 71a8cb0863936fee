"""What a reader waits for on each case's page, in Chromium: python benchmarks/browser.py PYODIDE PATH...

Each figure is the processor time of all the browser's processes, from a press of a button to its result.
The browser is left to come to rest before each press, as it would while a reader reads.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

import failuremap
from failuremap.grading.script_parts import Parts
from failuremap.site.browser.exercises import targets_in_full


def spent():
    seconds = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4]) if "chrom" in process.name() else 0
    return seconds


def at_rest():
    before, now = -1, spent()
    while now - before > 0.02:
        time.sleep(1)
        before, now = now, spent()
    return now


def pressed(page, section):
    start = at_rest()
    page.locator(f"#{section} .start").dispatch_event("click")
    result = page.wait_for_function(
        f"() => document.querySelector('#{section} .outcome').dataset.result", polling=50
    )
    return result.json_value(), spent() - start


def right_repair(record):
    if not (fixed := record.stage("fixed")):
        return None
    return (
        targets_in_full(fixed) if record.holds_a_project else Parts.of(record).stages["fixed"].as_a_repair()
    )


engine, *paths = sys.argv[1:]
with tempfile.TemporaryDirectory() as site, sync_playwright() as playwright:
    subprocess.run(
        [sys.executable, "-m", "failuremap", "site", *paths, "-o", site, "--pyodide", engine], check=True
    )
    page = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-gpu"]
    ).new_page()
    page.set_default_timeout(600_000)
    firsts, nexts = [], []
    for record in failuremap.load(*paths):
        page.goto(Path(site, f"cases/{record.id}.html").as_uri())
        runs = [pressed(page, "verify"), pressed(page, "practice")]
        if code := right_repair(record):
            page.get_by_label("Your repair").fill(code)
            runs.append(pressed(page, "practice"))
        print(record.id, *(f"{result} {seconds:.2f} s" for result, seconds in runs), sep="  ", flush=True)
        firsts.append(runs[0][1])
        nexts.append(runs[-1][1])
    print(f"first run: median {median(firsts):.1f} s")
    print(f"last run: median {median(nexts):.2f} s, most {max(nexts):.2f} s")
