"""Measure building a site, and opening and filtering its index in Chromium.

Usage: python benchmarks/site_build.py [--sizes N ...]
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from corpus import write_lines
from playwright.sync_api import Browser, sync_playwright
from timing import timed_fmap

FILTER = """() => new Promise((done) => {
  const start = performance.now(), field = document.querySelector("input");
  field.value = "chunk 7";
  field.dispatchEvent(new Event("input", {bubbles: true}));
  requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
})"""


def open_and_filter(browser: Browser, index: Path) -> tuple[float, float]:
    """Seconds until each is painted."""
    with browser.new_page() as page:
        start = time.perf_counter()
        page.goto(index.as_uri())
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - start, page.evaluate(FILTER)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 20_000])
    print("| Records | Build, seconds | Peak MiB | Opening the index, seconds | A search, seconds |")
    print("| --- | --- | --- | --- | --- |")
    for count in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
            write_lines(Path(name, "records"), count)
            cost = timed_fmap("site", "records", "-o", "site", cwd=Path(name))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            rounds = [open_and_filter(browser, Path(name, "site/index.html")) for _ in range(5)]
        opening, search = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {count:,} | {cost.seconds:.0f} | {cost.peak_bytes >> 20} | {opening:.2f} | {search:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
