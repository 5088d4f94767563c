"""Doccano's JSONL relation export, alone or in the zip that it downloads as."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..tables import json_rows
from ..tables.source import Row, Source
from ..tables.workbook import refuse_huge_zip
from ..triplets import Range
from .links import Link, Marked, Region, pair_up
from .offsets import UNITS, convert, inside_word, misfit, note_conversion
from .record import Labelled, Reading, located


def unzip(path: Path, reading: Reading) -> list[Row]:
    """The rows of every member's file. Of one text, the first labels by file name are used."""
    rows: dict[str, Row] = {}
    try:
        refuse_huge_zip(path)
        with zipfile.ZipFile(path) as archive:
            for member in sorted(map(PurePosixPath, archive.namelist())):
                if member.suffix not in (".jsonl", ".json") or member.name.startswith("."):
                    continue
                source = Source(f"{path}/{member}", reading.encoding, archive.open(str(member)))
                for place, cells, error in json_rows.read(source):
                    key = error or repr((cells.get("id"), cells.get("text")))
                    if key not in rows or not rows[key].cells.get("entities"):
                        rows[key] = Row(f"{member}, {place}", cells, error)
                    elif cells.get("entities"):
                        reading.notes["texts labelled by several members: the first is used"] += 1
    except InputError:
        raise
    except Exception as error:  # each way of packing has errors of its own
        raise InputError(f"{path} cannot be read as a zip: {error}.") from None
    return list(rows.values())


def read(name: str, rows: list[Row], reading: Reading) -> Iterator[Labelled]:
    if not any(row.cells.get("entities") for row in rows):
        raise InputError(f"{name} has no triplets in the whole file. Check the export.")
    return pair_up(name, _records(name, rows, reading), reading)


def _records(name: str, rows: list[Row], reading: Reading) -> Iterable[Marked]:
    readings = []
    for place, cells, _ in rows:
        with located(name, place):
            readings.append(_plausible(cells["text"], cells["entities"], reading))
    # A project has one unit, so the records that show it settle those that do not.
    shown = set(UNITS).intersection(*(units for units, clean in readings if clean))
    for (place, cells, _), (units, _) in zip(rows, readings, strict=True):
        with located(name, place):
            units = {unit: units[unit] for unit in units if unit in shown} or units
            (unit, ranges), *others = units.items()
            if any(ranges != other for _, other in others):
                raise ValueError(
                    f"its offsets could count {' or '.join(units)}; say which with --offset-unit"
                )
            if unit != UNITS[0] and not reading.offset_unit:
                note_conversion(unit, reading)
            entities = zip(cells["entities"], ranges, strict=True)
            regions = {entity["id"]: Region(term, entity["label"]) for entity, term in entities}
            links = [
                Link(regions.get(r["from_id"]), regions.get(r["to_id"]), _labels(r.get("type")))
                for r in cells.get("relations") or ()
            ]
        if not regions:
            reading.notes["texts with no labels, kept as having no triplet"] += 1
        yield Marked(place, cells["text"], list(regions.values()), links)


def _labels(label: str | None) -> list[str]:
    return [label] if label else []


def _plausible(
    text: str, entities: list[dict[str, int]], reading: Reading
) -> tuple[dict[str, list[Range]], bool]:
    """The ranges by each unit that can be meant, and whether they all cover whole words."""
    spans = [(entity["start_offset"], entity["end_offset"]) for entity in entities]
    units = [reading.offset_unit] if reading.offset_unit else UNITS
    fitting = {unit: r for unit in units if (r := convert(text, spans, unit)) is not None}
    if not fitting:
        raise misfit(text, spans)
    clean = {
        unit: ranges
        for unit, ranges in fitting.items()
        if not any(inside_word(text, edge) for term in ranges for edge in term)
    }
    return clean or fitting, bool(clean)
