"""The output formats."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO

from ..errors import InputError
from .journal import Journal
from .sheets import write_csv, write_excel
from .tasks import task_lines


def _write_list(lines: Iterable[bytes], out: IO[bytes]) -> None:
    out.write(b"[")
    for number, line in enumerate(lines):
        out.write((b",\n" if number else b"\n") + line.rstrip())
    out.write(b"\n]\n")


WRITERS: dict[str, Callable[[Journal, IO[bytes]], None]] = {
    "jsonl": lambda journal, out: out.writelines(journal.lines()),
    "json": lambda journal, out: _write_list(journal.lines(), out),
    "csv": write_csv,
    "tsv": partial(write_csv, separator="\t"),
    "xlsx": write_excel,
    "label-studio": lambda journal, out: _write_list(task_lines(journal), out),
}


def format_of(output: Path | None) -> str:
    """The format that a file's name asks for."""
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    if suffix in ("xls", "xlsm", "ods", "parquet", "gz", "zip", "html", "spacy"):
        raise InputError(f"{output}: extract writes .jsonl, .json, .csv, .tsv or .xlsx files.")
    return suffix if suffix in WRITERS else "jsonl"
