"""Rate and peak memory of nlp.pipe and of `extract`, on one-sentence Yelp reviews."""

import csv
import os
import re
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import typer

PIPE = """
import csv, sys, spacy
nlp = spacy.blank("en")
nlp.add_pipe("aste")
for doc in nlp.pipe(row["text"] for row in csv.DictReader(open(sys.argv[1], encoding="utf-8"))):
    doc._.triplets
"""


def measure(arguments: list[str | Path]) -> tuple[float, float]:
    """A Python process's seconds, start-up included, and its peak memory in MB."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments]).pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(data: Path, folder: Path) -> None:
    """The rows and `extract`'s output stay in FOLDER, for report_size.py."""
    with (data / "reviews" / "yelp.csv").open(encoding="utf-8", newline="") as reviews:
        rows = [
            (review["date"], review["stars"], sentence)
            for review in csv.DictReader(reviews)
            for sentence in re.split(r"(?<=[.!?])\s+|\n+", review["text"])
            if sentence.strip()
        ]
    folder.mkdir(parents=True, exist_ok=True)
    for count in (10_000, 100_000):
        table = folder / f"{count}.csv"
        with table.open("w", encoding="utf-8", newline="") as out:
            csv.writer(out).writerows([("date", "stars", "text"), *islice(cycle(rows), count)])
        extract = ["-m", "spacy_aste", "extract", table, "-o", table.with_suffix(".jsonl")]
        for name, arguments in (("nlp.pipe", ["-c", PIPE, table]), ("extract", extract)):
            took, peak = measure(arguments)
            print(f"{name}, {count} rows: {count / took:.0f} a second, {peak:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
