"""One run of `report`: from a file to a page that is whole or absent."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from ..errors import InputError
from ..extraction.records import Record
from ..extraction.run import Tally, check_output
from ..extraction.workers import records_of
from ..files import refuse_overwrite, replacing
from ..tables import read_reviews
from ..tables.source import STDIN
from .columns import choose_columns
from .inputs import Input, read_categories
from .page import to_page
from .summary import summarise


def write_report(
    source: Path,
    output: Path,
    *,
    model: str | None = None,
    text_column: str | None = None,
    group_column: str | None = None,
    date_column: str | None = None,
    day_first: bool | None = None,
    categories: Path | None = None,
    encoding: str = "utf-8-sig",
) -> Tally:
    """Write the page. Every input is checked before the model loads, if one is needed at all."""
    check_output(source, output)
    refuse_overwrite(output, [categories] if categories else [])
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the report is a web page, so end its name with .html.")
    by_aspect = read_categories(categories, encoding) if categories else None
    reviews = read_reviews(source, text_column=text_column, encoding=encoding)
    with tempfile.TemporaryFile() as spool, replacing(output.resolve()) as draft:
        rows = Input(source, reviews, spool)
        columns = choose_columns(rows.fields(), group_column, date_column, day_first)
        chosen = f"Group column: {columns.group or 'none'}. Date column: {columns.date or 'none'}."
        print(chosen, *columns.notes, sep="\n", file=sys.stderr)
        if rows.is_extracted:
            print("The input has its triplets, so no model is run.", file=sys.stderr)
            records = rows.records()
        else:
            records = records_of(rows.reviews(), model)
        tally = Tally()
        total = None if rows.is_extracted else rows.rows
        with tqdm(records, total=total, unit=" rows", leave=False, disable=None) as progress:
            summary = summarise(_counted(progress, tally), columns, by_aspect)
        if not summary["reviews"]:
            raise InputError(f"None of the rows of {source} could be read.")
        title = "Reviews" if str(source) == STDIN else source.name
        draft.write_text(to_page(summary, title), "utf-8", newline="\n")
    return tally


def _counted(records: Iterable[Record], tally: Tally) -> Iterator[Record]:
    for record in records:
        tally.add(record)
        yield record
