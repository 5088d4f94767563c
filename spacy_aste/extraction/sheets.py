"""Records as CSV or Excel, with one triplet a row."""

import csv
import json
import tempfile
from codecs import getwriter
from collections.abc import Iterator
from typing import IO, Any

from ..errors import InputError
from ..tables.columns import name_key
from ..tables.formulas import guard
from .journal import Journal

COLUMNS = (
    *("id", "text", "aspect", "opinion", "polarity", "score"),
    *("aspect_start", "aspect_end", "opinion_start", "opinion_end", "error"),
)
CATEGORY = "aspect_category"  # follows COLUMNS if any triplet has one
SHEET_ROWS = 1_048_576
_CELL_CHARS = 32_767
_SHEET_COLUMNS = 16_384
_NO_TERM = {"text": None, "start": None, "end": None}


def _rows(journal: Journal) -> Iterator[list[Any]]:
    """The header, then the rows. A review without a triplet keeps one row."""
    fields: dict[str, Any] = {}
    has_category = False
    for record in journal.records():
        fields.update(record.get("fields", ()))
        has_category = has_category or any("category" in t for t in record["triplets"])
    ours = set(map(name_key, [*COLUMNS, CATEGORY]))
    theirs = [f"fields.{name}" if name_key(name) in ours else name for name in fields]
    yield [*COLUMNS, *[CATEGORY] * has_category, *theirs]
    for record in journal.records():
        values = record.get("fields", {})
        before = [_flat(record["id"]), record["text"]]
        after = [_flat(values.get(name)) for name in fields]
        for triplet in record["triplets"] or [{}]:
            aspect, opinion = triplet.get("aspect") or _NO_TERM, triplet.get("opinion") or _NO_TERM
            label = [aspect["text"], opinion["text"], triplet.get("polarity"), triplet.get("score")]
            offsets = [aspect["start"], aspect["end"], opinion["start"], opinion["end"]]
            category = [triplet.get("category")] * has_category
            yield [*before, *label, *offsets, record.get("error"), *category, *after]


def _flat(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def write_csv(journal: Journal, out: IO[bytes], separator: str = ",") -> None:
    # Excel needs the byte-order mark to read UTF-8. Quotes keep a ; from starting a new cell.
    text = getwriter("utf-8-sig")(out, "backslashreplace")
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(
        [guard(cell) if type(cell) is str else cell for cell in row] for row in _rows(journal)
    )


def write_excel(journal: Journal, out: IO[bytes]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    rows = _rows(journal)
    header = next(rows)
    if len(header) > _SHEET_COLUMNS:
        raise InputError(f"Excel holds {_SHEET_COLUMNS:,} columns, not {len(header):,}. Use CSV.")
    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(out, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = _add_sheet(book, header)
        for count, row in enumerate(rows):
            if count and count % (SHEET_ROWS - 1) == 0:
                sheet = _add_sheet(book, header)
            _write_row(sheet, count % (SHEET_ROWS - 1) + 1, row)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _add_sheet(book: Any, header: list[str]) -> Any:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    sheet.set_column(1, 1, 60)
    sheet.set_column(2, 3, 20)
    _write_row(sheet, 0, header)
    return sheet


def _write_row(sheet: Any, number: int, row: list[Any]) -> None:
    """Write each string as a string, whatever it looks like."""
    if any(type(cell) is str and len(cell) > _CELL_CHARS for cell in row):
        error = COLUMNS.index("error")
        row[error] = row[error] or f"a cell is cut to Excel's {_CELL_CHARS:,} characters"
    for column, cell in enumerate(row):
        if type(cell) is int and abs(cell) >= 10**15:  # Excel would round it
            cell = str(cell)
        if type(cell) is not str:
            if cell is not None:
                sheet.write(number, column, cell)
        elif cell:
            cell = cell.encode("utf-8", "backslashreplace").decode()[:_CELL_CHARS]
            if cell.startswith("<r>"):  # XlsxWriter would take it for its own markup
                sheet.write_rich_string(number, column, cell[0], cell[1], cell[2:])
            else:
                sheet.write_string(number, column, cell)
