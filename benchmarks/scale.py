"""How `extract` scales, on Yelp reviews. DATA holds reviews/yelp.csv; files stay in FOLDER."""

import csv
import filecmp
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import typer

app = typer.Typer(help=__doc__, add_completion=False)
COMMAND = Path(sysconfig.get_path("scripts"), "spacy-aste")
PIPE = """
import csv, sys, spacy
nlp = spacy.blank("en")
nlp.add_pipe("aste")
for doc in nlp.pipe(row["text"] for row in csv.DictReader(open(sys.argv[1], encoding="utf-8"))):
    doc._.triplets
"""


def measure(*arguments: str | Path) -> tuple[float, float]:
    """A Python process's seconds, start-up included, and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def extract(table: Path, output: Path, *options: str) -> tuple[float, float]:
    return measure(COMMAND, "extract", table, "-o", output, "--restart", *options)


def sentences(data: Path) -> Iterator[tuple[str, str, str]]:
    with (data / "reviews" / "yelp.csv").open(encoding="utf-8", newline="") as reviews:
        for review in csv.DictReader(reviews):
            for sentence in re.split(r"(?<=[.!?])\s+|\n+", review["text"]):
                if sentence.strip():
                    yield review["date"], review["stars"], sentence


def write_table(path: Path, rows: Iterator[tuple[str, str, str]], count: int) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(("id", "date", "stars", "text"))
        writer.writerows((n, *row) for n, row in enumerate(islice(cycle(rows), count)))
    return path


@app.command()
def rate(data: Path, folder: Path) -> None:
    """Rate and peak memory of nlp.pipe and of `extract`. report_size.py reads the output."""
    for count in (10_000, 100_000):
        table = write_table(folder / f"{count}.csv", sentences(data), count)
        for name, (took, peak) in (
            ("nlp.pipe", measure("-c", PIPE, table)),
            ("extract", extract(table, table.with_suffix(".jsonl"))),
        ):
            print(f"{name}, {count} rows: {count / took:.0f} a second, {peak:.0f} MB")


@app.command()
def rows(data: Path, folder: Path, count: int = 1_000_000, longest: int = 40) -> None:
    """COUNT rows of up to LONGEST characters, and a tenth as many: the order and peak memory."""
    for size in (count // 10, count):
        short = (row for row in sentences(data) if len(row[2]) <= longest)
        table = write_table(folder / f"short-{size}.csv", short, size)
        output = table.with_suffix(".jsonl")
        took, peak = extract(table, output)
        with table.open(encoding="utf-8", newline="") as given, output.open("rb") as lines:
            for row, record in zip(csv.DictReader(given), map(json.loads, lines), strict=True):
                assert (row["id"], row["text"]) == (record["id"], record["text"]), row
        print(f"{size} rows, one record each, in order: {took:.0f} s, {peak:.0f} MB")


@app.command()
def run_on(data: Path, characters: int = 90_000) -> None:
    """A text without full stops, and one ten times as long. Start-up is not counted."""
    import spacy_aste

    words = " ".join(re.findall(r"[\w',]+", " ".join(text for *_, text in sentences(data))))
    spacy_aste.extract([words[-10_000:]])
    seconds = []
    for text in (words[:characters], words[characters : 11 * characters]):
        start = time.perf_counter()
        (record,) = spacy_aste.extract([text])
        seconds.append(time.perf_counter() - start)
        assert record["triplets"], record.get("error")
        print(f"{len(text)} characters: {seconds[-1]:.2f} s, {len(record['triplets'])} triplets")
    print(f"{seconds[1] / seconds[0]:.1f} times the time")


@app.command()
def workers(data: Path, folder: Path, count: int = 40_000, many: int = 2) -> None:
    """One worker of one thread against MANY, start-up included. Their output must be the same."""
    table = write_table(folder / f"{count}.csv", sentences(data), count)
    outputs = {number: folder / f"workers-{number}.jsonl" for number in (1, many)}
    seconds = []
    for number, output in outputs.items():
        seconds.append(extract(table, output, "--threads=1", f"--workers={number}")[0])
        print(f"--workers {number}: {seconds[-1]:.1f} s, {count / seconds[-1]:.0f} rows a second")
    assert filecmp.cmp(*outputs.values(), shallow=False)
    print(f"The same output, {seconds[0] / seconds[1]:.2f} times as fast")


@app.command()
def ray(data: Path, folder: Path, count: int = 40_000) -> None:
    """`extract-ray` on a local Ray, start-up included. Compare it with `workers`."""
    import pandas

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        given, output = Path(scratch, "in"), Path(scratch, "out")
        given.mkdir()
        table = write_table(Path(scratch, "rows.csv"), sentences(data), count)
        pandas.read_csv(table, keep_default_na=False).to_parquet(given / "rows.parquet")
        took, _ = measure(COMMAND, "extract-ray", given, "-o", output)
        assert sorted(pandas.read_parquet(output)["id"]) == list(range(count))
    print(f"Each row once: {took:.1f} s, {count / took:.0f} rows a second")


if __name__ == "__main__":
    app()
