"""The rows of a file, by the reader that its name and first lines call for."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from . import delimited, json_rows, workbook
from .source import Row, Source

_UNREADABLE = (".gz", ".bz2", ".xz", ".zip", ".parquet", ".pdf", ".docx", ".numbers", ".xml")


def read_rows(path: Path, text_column: str | None, encoding: str) -> Iterator[Row]:
    if path.suffix.lower() in workbook.SUFFIXES:
        return workbook.read(path, text_column)
    return text_rows(open_source(path, encoding), text_column)


def open_source(path: Path, encoding: str) -> Source:
    if path.suffix.lower() in _UNREADABLE:
        raise InputError(
            f"{path}: {path.suffix} files are not read. Unpack it, or save it as CSV or JSON."
        )
    return Source(str(path), encoding)


def text_rows(source: Source, text_column: str | None) -> Iterator[Row]:
    if json_rows.is_json(source):
        return json_rows.read(source)
    layout = delimited.find_layout(source, text_column)
    header = layout.header
    # Nothing but its header tells a table in a `.txt` file or a pipe from lines of text.
    headed = header.known and (layout.regular if len(header.names) > 1 else header.start == 1)
    if source.suffix in (".csv", ".tsv", ".tab") or text_column is not None or headed:
        return delimited.read(source, layout)
    return (
        Row(f"line {number}", {"text": line.rstrip("\r\n")})
        for number, line in source.lines()
        if not line.isspace()
    )
