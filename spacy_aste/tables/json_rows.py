"""JSON Lines, and JSON that holds a list of records."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ..errors import InputError
from .columns import BODIES, name_key
from .source import MAX_CHARS, Row, Source

MAX_DEPTH = 100
MAX_DOCUMENT = 1_000_000_000  # characters of JSON that has to be read whole
_TOO_DEEP = f"it is nested over {MAX_DEPTH} levels deep"
_LINES = (".jsonl", ".ndjson")
_MARK = re.compile(r"\S")
_RECORD_LINES = re.compile(r'\}[ \t]*[\r\n]+[ \t]*\{"|\A\{.*\}[ \t]*[\r\n]')
_OPENING = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*("|\]\s*$)')
_DECODER = json.JSONDecoder(
    strict=False,
    parse_constant=lambda _: None,  # NaN, as pandas writes an empty cell
    parse_float=lambda digits: value if math.isfinite(value := float(digits)) else digits,
)


def is_json(source: Source) -> bool:
    if source.suffix in (".json", *_LINES):
        return True
    return source.suffix not in (".csv", ".tsv") and bool(_OPENING.match("".join(source.peek(5))))


def read(source: Source) -> Iterator[Row]:
    """The records, laid out as the content shows: many a `.json` file is JSON Lines."""
    head = "".join(source.peek(20)).strip()
    if head.startswith("["):
        return _array(source)
    indented = head.startswith(("{\n", "{\r"))
    if source.suffix == ".json":
        whole = not _RECORD_LINES.search(head)
    else:  # one line in a pipe, as an API answers
        whole = source.suffix not in _LINES and "\n" not in head and "\r" not in head
    return _document(source) if indented or (head and whole) else _lines(source)


def _lines(source: Source) -> Iterator[Row]:
    for number, line in source.lines():
        if line := line.strip():
            try:
                yield _row(f"line {number}", _DECODER.decode(line))
            except (ValueError, RecursionError) as error:
                yield Row(f"line {number}", {}, _explain(error))


def _array(source: Source) -> Iterator[Row]:
    """The items of a top-level list, without holding the whole file."""
    text, at = "", 0

    def read_more() -> bool:
        nonlocal text, at
        parts, size = [text[at:]], 0
        for piece in source.pieces:
            parts.append(piece)
            size += len(piece)
            if size > max(len(parts[0]), 32_768):
                break
        text, at = "".join(parts), 0
        return size > 0

    def next_mark() -> str:
        nonlocal at
        while not (mark := _MARK.search(text, at)):
            at = len(text)
            if not read_more():
                return ""
        at = mark.start()
        return mark.group()

    mark, number = next_mark(), 0
    while mark != "]":
        if mark != ("," if number else "["):
            cause = "a comma is missing" if mark else "the file is cut short"
            raise InputError(f"{source.name}, after record {number}: {cause}.")
        at, number = at + 1, number + 1
        if next_mark() == "]":
            break
        while True:
            try:
                value, at = _DECODER.raw_decode(text, at)
                break
            except (ValueError, RecursionError) as error:
                cause = _explain(error)
                if len(text) - at > MAX_CHARS:
                    cause += f", or it is over {MAX_CHARS:,} characters long"
                elif read_more():
                    continue
                raise InputError(f"{source.name}, record {number}: {cause}.") from None
        yield _row(f"record {number}", value)
        mark = next_mark()
    at += 1
    if next_mark():
        raise InputError(f"{source.name}: there is more after the end of its JSON list.")


def _document(source: Source) -> Iterator[Row]:
    """One object, or several in a row as jq writes them."""
    text, at, number = _whole(source), 0, 0
    while mark := _MARK.search(text, at):
        try:
            top, at = _DECODER.raw_decode(text, mark.start())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise InputError(f"{source.name}, line {line}: {_explain(error)}.") from None
        for record in _records(top, source.name):
            number += 1
            yield _row(f"record {number}", record)


def _whole(source: Source) -> str:
    parts, size = [], 0
    while part := "".join(islice(source.pieces, 200)):
        parts.append(part)
        if (size := size + len(part)) > MAX_DOCUMENT:
            raise InputError(
                f"{source.name} is over {MAX_DOCUMENT:,} characters long. Save it as JSON Lines."
            )
    return "".join(parts)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and any(
        key in ("annotations", "triplets") or (isinstance(held, str) and name_key(key) in BODIES)
        for key, held in value.items()
    )


def _tables(top: dict[str, Any], depth: int = 5) -> dict[str, list[Any]]:
    """The lists of objects that lie nearest the top, by their keys."""
    own = {k: v for k, v in top.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
    inner = ((key, held) for key, held in top.items() if depth and isinstance(held, dict))
    return own or {f"{a}.{b}": v for a, held in inner for b, v in _tables(held, depth - 1).items()}


def _records(top: Any, name: str) -> Iterable[Any]:
    """The records of a lone record, of a wrapper around their list, or of a table from pandas."""
    if not isinstance(top, dict) or _is_record(top):
        return [top]
    match top:
        case {"columns": [*names], "data": [*rows]} if all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return (dict(zip(map(str, names), row, strict=True)) for row in rows)
    columns = list(top.values())
    if all(type(c) is dict for c in columns) and 2 * sum(map(_is_record, columns)) > len(top):
        return (row if "id" in map(name_key, row) else {"id": k, **row} for k, row in top.items())
    if all(isinstance(c, dict) and all(map(str.isdigit, c)) for c in columns) and columns:
        return ({key: top[key].get(row) for key in top} for row in columns[0])
    tables = _tables(top)
    if len(tables) > 1:
        keys = list(tables)[:10]
        raise InputError(f"{name} holds several lists of records: {keys}. Save one on its own.")
    if tables:
        return tables.popitem()[1]
    if all(isinstance(c, list) and c for c in columns) and len(set(map(len, columns))) == 1:
        return (dict(zip(top, row, strict=True)) for row in zip(*columns, strict=True))
    return [top]


def _row(place: str, value: Any) -> Row:
    if isinstance(value, str) or value is None:
        return Row(place, {"text": value})
    if not isinstance(value, dict):
        return Row(place, {}, "it is neither a JSON object nor a string")
    level = [value]
    for _ in range(MAX_DEPTH):
        items = (item for held in level for item in (held.values() if type(held) is dict else held))
        if not (level := [item for item in items if type(item) in (dict, list)]):
            return Row(place, value)
    return Row(place, {}, _TOO_DEEP)


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    cause = getattr(error, "msg", str(error)).removesuffix(" at").removesuffix(" starting")
    return f"it is not valid JSON ({cause})"
