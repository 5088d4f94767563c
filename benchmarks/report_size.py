"""The size of a report, and the time to build it and to open it in Chromium.

python benchmarks/report_size.py triplets.jsonl
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import typer
from playwright.sync_api import sync_playwright

from spacy_aste.report.run import write_report

RUNS = 5
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def seconds_to_open(page_path: Path, chromium: str) -> list[float]:
    """From asking for the page, in a new browser context, to its first painted frame."""
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        for _ in range(RUNS):
            page = browser.new_page(offline=True)
            start = time.perf_counter()
            page.goto(page_path.as_uri())
            page.locator("#aspects tbody tr").first.wait_for()
            page.evaluate(PAINTED)
            times.append(time.perf_counter() - start)
            page.close()
    return times


def main(triplets: Path) -> None:
    """Measure the report of TRIPLETS, the JSON Lines output of extract."""
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("chromium is not on PATH.")
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        start = time.perf_counter()
        tally = write_report(triplets, page)
        print(tally)
        print(f"Build: {time.perf_counter() - start:.1f} s")
        print(f"Size: {page.stat().st_size / 1e6:.2f} MB")
        times = seconds_to_open(page, chromium)
        print(
            f"Open: {statistics.median(times):.2f} s (median of {RUNS}; slowest {max(times):.2f} s)"
        )


if __name__ == "__main__":
    typer.run(main)
