"""Excel and OpenDocument workbooks."""

import sys
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import InputError
from .columns import SAMPLE, find_header, name_key
from .source import Row

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_UNPACKED = 2_000_000_000  # bytes in a zipped file


def refuse_huge_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED:,} bytes. Split it.")


def read(path: Path, text_column: str | None) -> Iterator[Row]:
    """The rows of the sheet that looks most like reviews, and of any with its columns."""
    try:
        if zipfile.is_zipfile(path):
            refuse_huge_zip(path)
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                _Sheet(book, about.name, text_column)
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet
                and about.visible == SheetVisibleEnum.Visible
            ]
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    if sheets:
        best = max(sheets, key=lambda sheet: (sheet.header.known, sheet.size))
        for sheet in sheets:
            where = f"{path}, sheet {sheet.name!r}"
            if sheet.adopt(best.header.names):
                sheet.header.announce(where)
                yield from sheet.rows()
            elif sheet.size:
                print(f"{where}: skipped, as its columns differ.", file=sys.stderr)


class _Sheet:
    def __init__(self, book: CalamineWorkbook, name: str, text_column: str | None) -> None:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        self.name, self.size = name, sheet.height * sheet.width
        top = sheet.start[0] if sheet.start else 0
        rows = islice(sheet.iter_rows() if self.size else (), top, None)
        values = ([cell if type(cell) is str else _plain(cell) for cell in row] for row in rows)
        head = list(islice(values, SAMPLE))
        self.header = find_header(head, text_column)
        self._data = islice(enumerate(chain(head, values), top + 1), self.header.start, None)

    def adopt(self, names: list[str]) -> bool:
        """Whether it has these columns, in any order and spelling. Its rows then use theirs."""
        own = self.header.names
        spelt = {name_key(name): name for name in names if name}
        if not spelt.keys() <= set(map(name_key, own)):
            return False
        free = {key: name for key, name in spelt.items() if key and name not in own}
        self._names = [name if name in names else free.pop(name_key(name), name) for name in own]
        return True

    def rows(self) -> Iterator[Row]:
        renamed = self.header._replace(names=self._names)
        for number, values in self._data:
            if self.header.is_data(values):
                yield Row(f"sheet {self.name!r}, row {number}", renamed.cells(values))


def _plain(cell: Any) -> Any:
    """The value as JSON can hold it: dates in ISO form, whole numbers without a point."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return str(cell) if isinstance(cell, date | time | timedelta) else cell
