"""Which reader a file of labels needs."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..tables import json_rows, workbook
from ..tables.rows import open_source, text_rows
from ..tables.source import Row, Source
from . import (
    constituency,
    doccano,
    extracted,
    hashed,
    label_studio,
    oats,
    prodigy,
    semeval,
    table,
    tagged,
    twitter,
)
from .record import Labelled, Reading

_LOOK_AHEAD = 10_000  # lines


def read_records(path: Path, reading: Reading) -> Iterable[Labelled]:
    name, suffix = str(path), path.suffix.lower()
    if suffix == ".zip":
        return _by_keys(name, doccano.unzip(path, reading), reading)
    if suffix in workbook.SUFFIXES:
        return _by_keys(name, workbook.read(path, reading.text_column), reading)
    if suffix == ".xml":
        return semeval.read(Source(name, reading.encoding), reading)
    source = open_source(path, reading.encoding)
    head = source.peek(_LOOK_AHEAD)
    if semeval.SIGN.match("".join(head[:20])):
        return semeval.read(source, reading)
    if not json_rows.is_json(source):
        if twitter.fits(head):
            return twitter.read(source, reading)
        if tagged.fits(head):
            return tagged.read(source, reading)
    marked = sum("####" in line for line in head)
    if marked and not json_rows.is_json(source):
        most_lines = 2 * marked > sum(not line.isspace() for line in head)
        if most_lines or suffix not in (".csv", ".tsv"):
            return (oats if any(map(oats.SIGN.search, head)) else hashed).read(source, reading)
    return _by_keys(name, text_rows(source, reading.text_column), reading, guarded=True)


def _by_keys(
    name: str, stream: Iterable[Row], reading: Reading, guarded: bool = False
) -> Iterable[Labelled]:
    rows = []
    for row in stream:
        if row.error:
            raise InputError(f"{name}, {row.place}: {row.error}.")
        rows.append(row)
    if not rows:
        return ()
    keys = {key: None for row in rows for key in row.cells}.keys()
    if "triplets" in keys:
        return extracted.read(name, rows, reading)
    if keys >= {"token", "aspects"}:
        return constituency.read(name, rows, reading)
    if "data" in keys and keys & {"annotations", "completions", "predictions"}:
        return label_studio.read(name, rows, reading)
    if "entities" in keys:
        return doccano.read(name, rows, reading)
    if keys & {"spans", "relations", "_view_id"} or keys >= {"answer", "tokens"}:
        return prodigy.read(name, rows, reading)
    missing = [role for role, column in table.label_columns(keys).items() if column is None]
    if missing in ([], ["opinion"]):
        return table.read(name, rows, reading, guarded)
    if flat := next((row for row in rows if label_studio.is_flattened(row.cells)), None):
        raise InputError(
            f"{name}, {flat.place}: Label Studio's JSON-MIN, CSV and TSV exports have no "
            "relations. Export as JSON."
        )
    raise InputError(
        f"{name} holds no triplets or aspects in a known format: a table with the columns text, "
        "aspect, opinion and polarity; an export of Label Studio, or of Doccano or Prodigy with "
        "relations; the output of extract; lines with #### or $T$; SemEval XML; a tagged token on "
        f"each line; or constituency JSON. It has {', '.join(repr(k)[:60] for k in [*keys][:20])} "
        f"and lacks {', '.join(map(repr, missing))}."
    )
