"""CSV and TSV, whatever the separator."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..errors import InputError
from .columns import SAMPLE, Header, find_header, reach
from .source import MAX_CHARS, Row, Source

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_MAX_REREAD = 1_000_000  # lines, after quotes that never close
_MAX_ROW_LINES = 1_000_000
_MAX_ROW_CHARS = 3 * MAX_CHARS  # an unclosed quote meets the limit on a cell first


class Layout(NamedTuple):
    separator: str
    spaced: bool  # a space follows each separator
    header: Header
    regular: bool  # nearly all rows have as many cells as the header


def find_layout(source: Source, text_column: str | None) -> Layout:
    """The separator under which the first lines look most like a table."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARS))
    head = [piece[:2000] + "\n" if len(piece) > 50_000 else piece for piece in source.peek(SAMPLE)]

    def attempt(separator: str, spaced: bool = False) -> tuple[tuple[float, ...], Layout]:
        rows = list(csv.reader(head, delimiter=separator, skipinitialspace=spaced))
        if rows and head[0].lower().startswith("sep="):
            rows[0] = []
        header = find_header(rows, text_column)
        top = rows[max(header.start - 1, 0)][1:] if rows else []
        if not spaced and top and all(cell.startswith(" ") for cell in top):
            return attempt(separator, True)
        fits = [len(row) == len(header.names) for row in rows[header.start :] if reach(row)]
        share = sum(fits) / len(fits) if fits else header.start == 1
        columns = len(header.names) > 1 and (header.known or share >= 0.6)
        # One column is the best reading only where no separator gives several.
        usable = columns or separator == _ONE_COLUMN
        rank = (usable, header.known, columns, share, len(header.names))
        return rank, Layout(separator, spaced, header, share >= 0.8)

    return max(map(attempt, _SEPARATORS + _ONE_COLUMN), key=lambda tried: tried[0])[1]


def read(source: Source, layout: Layout) -> Iterator[Row]:
    header, width = layout.header, len(layout.header.names)
    header.announce(source.name)
    for number, values, error in islice(_split(source, layout), header.start, None):
        if header.is_data(values):
            if (count := reach(values)) > width:
                error = error or (
                    f"it has {count} cells and the header has {width}; "
                    f"a text that holds {layout.separator!r} needs quotes around it"
                )
            yield Row(f"line {number}", header.cells(values), error)


def _split(source: Source, layout: Layout) -> Iterator[tuple[int, list[str], str | None]]:
    """Each row's line number and cells. A stray quote spoils its own line and no other."""
    fresh = source.lines()
    taken: list[tuple[int, str]] = []
    again: deque[tuple[int, str]] = deque()
    reread, requoted = 0, (0, "")  # the last line that was requoted, as it was

    def feed() -> Iterator[str]:
        size = 0
        while line := (again.popleft() if again else next(fresh, None)):
            size = len(line[1]) + (size if taken else 0)
            if size > _MAX_ROW_CHARS or len(taken) >= _MAX_ROW_LINES:
                raise InputError(
                    f"{source.name}, line {taken[0][0]}: a quote is never closed, or the row is "
                    f"over {_MAX_ROW_LINES:,} lines or {_MAX_ROW_CHARS:,} characters long."
                )
            taken.append(line)
            yield line[1]

    while True:
        try:
            for values in csv.reader(
                feed(), delimiter=layout.separator, skipinitialspace=layout.spaced, strict=True
            ):
                yield taken[0][0], values, None
                taken.clear()
            return
        except csv.Error:
            (number, line), *rest = lines = taken.copy()
        taken.clear()
        at, escaped = lines.pop()
        if '\\"' in escaped and at != requoted[0]:  # Spark and MySQL escape a quote so
            requoted = at, escaped
            again.extendleft([(at, _requote(escaped)), *reversed(lines)])
            continue
        again.extendleft(reversed(rest))
        reread += len(rest)
        if reread > _MAX_REREAD:
            raise InputError(f"{source.name}, line {number}: too many quotes are never closed.")
        line = requoted[1] if number == requoted[0] else line
        # Tab-separated files seldom quote their cells, so a quote there is part of the text.
        literal = layout.separator == "\t" or line.count('"') % 2 == 0
        values = _loosely(line.rstrip("\r\n"), layout.separator)
        yield number, values, None if literal else "a quote is opened and never closed"


def _requote(line: str) -> str:
    return re.sub(r'\\(["\\])', lambda match: match[1].replace('"', '""'), line)


def _loosely(line: str, separator: str) -> list[str]:
    """The cells of a line whose inner quotes are not doubled."""
    edge = f"[{separator}]"
    cells = re.findall(rf'(?: *"(.*?)" *|(.*?)){edge}', line + separator)
    return [quoted.replace('""', '"') or bare for quoted, bare in cells]
