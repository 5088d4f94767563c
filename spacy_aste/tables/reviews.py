"""Rows as reviews: an id, a text and the other columns."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from .columns import SAMPLE, choose_text_column, find_column
from .rows import read_rows
from .source import STDIN, Row


class Review(NamedTuple):
    """One row of a file. With an `error`, the text is as much of it as could be read."""

    id: Any
    text: str
    fields: dict[str, Any]
    error: str | None = None


def read_reviews(
    path: Path | str, *, text_column: str | None = None, encoding: str = "utf-8-sig"
) -> Iterator[Review]:
    """Stream the reviews of a file, or of standard input if `path` is "-".

    The first rows are read at once, so this call raises InputError if the text column is unclear.
    """
    rows = read_rows(Path(path), text_column, encoding)
    head = list(islice(rows, SAMPLE))
    sample = [row.cells for row in head if row.cells and not row.error]
    sample = sample or [row.cells for row in head if row.cells]
    where = "standard input" if str(path) == STDIN else str(path)
    column = choose_text_column(sample, text_column, where) if sample else text_column or "text"
    names = dict.fromkeys(name for cells in sample for name in cells if name != column)
    own_id, other_id = find_column(names, "id") or "id", find_column(names, "review id")
    return (
        _review(number, row, column, own_id, other_id)
        for number, row in enumerate(chain(head, rows), 1)
    )


def _review(number: int, row: Row, column: str, own_id: str, other_id: str | None) -> Review:
    place, fields, error = row
    if column not in fields:
        column = find_column(fields, column) or column
    if isinstance(fields.get(column), dict | list):
        text, error = None, f"its {column!r} is not text"
    else:
        text = fields.pop(column, None)
    identifier = fields.pop(own_id, None)
    if identifier is None and other_id:
        identifier = fields.get(other_id)
    return Review(
        number if identifier in (None, "") else identifier,
        "" if text is None else str(text),
        fields,
        error and f"{place}: {error}",
    )
