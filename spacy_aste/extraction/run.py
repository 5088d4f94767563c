"""One run of `extract`: from a file of reviews to an output that is whole or absent."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

from tqdm import tqdm

from ..errors import InputError
from ..files import refuse_overwrite, replacing
from ..tables import Review
from .journal import Journal, json_line, keeping
from .records import Record, Records
from .writers import WRITERS

_SHOWN_ERRORS = 5


@dataclass
class Tally:
    rows: int = 0
    triplets: int = 0
    failed: int = 0

    def add(self, record: Record) -> None:
        self.rows += 1
        self.triplets += len(record["triplets"])
        if "error" in record:
            self.failed += 1
            if self.failed <= _SHOWN_ERRORS:
                tqdm.write(f"Record {self.rows:,} failed: {record['error']}", sys.stderr)

    def __str__(self) -> str:
        return f"Rows: {self.rows:,}. Triplets: {self.triplets:,}. Failed rows: {self.failed:,}."


def _journal_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.partial")


def check_output(source: Path, output: Path | None) -> None:
    """Raise if the output is a folder or the input, also by way of a shell's < or >>."""
    if output and output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    source = Path("/dev/stdin") if str(source) == "-" else source
    for target in (output, _journal_path(output.resolve())) if output else (Path("/dev/stdout"),):
        if target.is_file():
            refuse_overwrite(target, [source])


def run(
    reviews: Iterator[Review],
    extract: Callable[[Iterator[Review]], Records],
    output: Path | None,
    output_format: str,
    settings: Record,
    resume: bool = True,
) -> Tally:
    """Write to `output`, or to standard output. A resumed run needs the same `settings`."""
    tally = Tally()

    def extract_to(out: IO[bytes]) -> None:
        with closing(extract(reviews)) as records:
            _write_lines(records, out, tally)

    if output is None or (output.exists() and not output.is_file()):  # a pipe or a device
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as out:
            if output_format == "jsonl":
                extract_to(out)
            else:
                with tempfile.TemporaryFile() as file:
                    journal = Journal(Path(), file, settings)
                    file.write(journal.heading)
                    extract_to(file)
                    WRITERS[output_format](journal, out)
                    out.flush()
        return tally

    output = output.resolve()
    with keeping(_journal_path(output), settings, resume) as journal:
        for record in journal.resume(reviews):
            tally.add(record)
        if tally.rows:
            print(f"Resuming after row {tally.rows:,}.", file=sys.stderr)
        try:
            extract_to(journal.file)
            with replacing(output) as draft, draft.open("wb") as out:
                WRITERS[output_format](journal, out)
        except BaseException:
            if tally.rows:
                note = f"Finished rows are kept in {journal.path}. Run the command again to go on."
                print(note, file=sys.stderr)
            raise
    return tally


def _write_lines(records: Records, out: IO[bytes], tally: Tally) -> None:
    seconds = 0.5 if sys.stderr.isatty() else 10  # a log needs fewer updates than a screen
    first = list(islice(records, 1))  # the model loads, and has its say, before the bar shows
    with tqdm(
        chain(first, records),
        initial=tally.rows,
        unit=" rows",
        mininterval=seconds,
        smoothing=0,
        leave=False,
        disable=out.isatty(),  # records on the screen are their own progress
    ) as progress:
        for record in progress:
            out.write(json_line(record))
            out.flush()
            tally.add(record)
