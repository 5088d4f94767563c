"""A table with one triplet a row: text, aspect, opinion, polarity. `extract` writes one too."""

from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..tables.columns import SAMPLE, choose_text_column, find_column, name_key
from ..tables.formulas import unguard
from ..tables.source import Row
from ..triplets import Range
from .record import Labelled, Reading, located
from .words import Finder

_NEEDED = {
    "aspect": ("aspect", "aspect term", "target"),
    "opinion": ("opinion", "opinion term", "opinion words"),
    "polarity": ("polarity", "sentiment", "sentiment polarity"),
}
_OFFSETS = ("aspect_start", "aspect_end", "opinion_start", "opinion_end")


def label_columns(names: Iterable[str]) -> dict[str, str | None]:
    return {role: find_column(names, *spellings) for role, spellings in _NEEDED.items()}


def read(name: str, rows: list[Row], reading: Reading, guarded: bool) -> list[Labelled]:
    """`guarded` says that the file is of a kind in which `extract` puts ' before formulas."""
    names = list({column: None for row in rows for column in row.cells})
    columns = label_columns(names) | {key: find_column(names, key) for key in _OFFSETS}
    _refuse_second(name, rows, names, columns, "opinion" if columns["opinion"] else "aspect")
    own = all(columns[key] for key in _OFFSETS)
    # In the output of `extract`, a category column is the review's own, not the triplet's.
    columns["category"] = find_column(names, *([] if own else ["category"]), "aspect category")
    columns["error"] = find_column(names, "error") if own else None
    rest = [
        {column: value for column, value in row.cells.items() if column not in columns.values()}
        for row in rows[:SAMPLE]
    ]
    columns["text"] = choose_text_column(rest, reading.text_column, name)

    records: dict[str, tuple[Labelled, Finder]] = {}
    text = ""
    for place, cells, _ in rows:
        row = {role: _string(cells.get(column or "")) for role, column in columns.items()}
        if own and guarded:
            row = {role: unguard(value) for role, value in row.items()}
        labelled = any(row[role].strip() for role in _NEEDED)
        if row["error"]:
            reading.notes["rows that extract could not read, skipped"] += 1
            continue
        if labelled and not row["text"].strip():  # as below a merged cell
            reading.notes["rows without a text, given that of the row above"] += 1
        else:
            text = row["text"]
        key = text if own else " ".join(text.split())  # a stray space makes no second example
        if key not in records:
            records[key] = Labelled(place, text, []), Finder(text, reading)
            records[key][0].marks_opinions = bool(columns["opinion"])
        record, finder = records[key]
        if labelled:
            with located(name, place):
                aspect, opinion = (
                    _at_offsets(row, "aspect", text),
                    _at_offsets(row, "opinion", text),
                )
                if (row["opinion"] and not opinion) or (row["aspect"] and not aspect):
                    aspect, opinion = finder.pair(row["aspect"], row["opinion"], row["polarity"])
                if columns["opinion"]:
                    reading.label(record, aspect, opinion, row["polarity"], row["category"])
                elif aspect:
                    record.aspects.append(reading.aspect(aspect, row["polarity"]))
                else:
                    reading.notes["rows without an aspect, left out"] += 1
    return reading.settle_level([record for record, _ in records.values()])


def _refuse_second(
    name: str, rows: list[Row], names: list[str], columns: dict[str, str | None], role: str
) -> None:
    """Reading only the first triplet of a row would teach that the others are none."""
    first = columns[role]
    for column in names:
        if column != first and name_key(column).rstrip("0123456789") == name_key(first):
            for place, cells, _ in rows:
                if _string(cells.get(column)).strip():
                    raise InputError(
                        f"{name}, {place}: {column!r} holds a further {role}. "
                        "Give each triplet a row of its own."
                    )


def _string(value: Any) -> str:
    return "" if value is None else str(value)


def _at_offsets(row: dict[str, str], role: str, text: str) -> Range | None:
    """The term's range if its offsets hold. They do not once someone has retyped the term."""
    words, start = row[role], row[f"{role}_start"].removesuffix(".0")
    if (
        words
        and words == words.strip()
        and start.isdecimal()
        and text.startswith(words, int(start))
    ):
        return int(start), int(start) + len(words)
    return None
