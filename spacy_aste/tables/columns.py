"""Which row names the columns, and which column holds the text."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import median_high
from typing import Any, NamedTuple

from ..errors import InputError

SAMPLE = 100  # rows that the choices below look at
_HEADER_WITHIN = 30

_REVIEW = {
    *("text", "review", "reviews", "sentence", "sentences", "fulltext"),
    *("reviewtext", "reviewstext", "reviewbody", "reviewcontent"),
    *("评论", "评价", "评论内容", "评价内容", "文本"),
}
BODIES = _REVIEW | {"body", "content", "comment", "comments", "feedback", "内容", "正文"}
_PROSE = BODIES | {
    *("message", "description"),
    *("title", "summary", "headline", "subject", "pros", "cons", "response", "answer"),
}
_TITLES = {"reviews", "comments", "feedback", "title", "summary", "description", "subject"}
_METADATA = re.compile(
    r"(name|date|time|url|link|email|address|名称?|日期|时间|地址)$"
    r"|^(id|product|item|user|author|reviewer|customer|category|brand|store|hotel|city|country)$"
)
RATING_NAME = re.compile(
    r"(review|user|overall)?s?(stars?|(star)?ratings?|score|overall|评分|星级)"
)
_UNSPACED_PROSE = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{5}")


class Header(NamedTuple):
    """The columns' names, the index of the first row of data, and whether a name is a known one."""

    names: list[str]
    start: int
    known: bool
    notice: str = ""  # if a row that could be data is taken for a title or for the header

    def announce(self, where: str) -> None:
        if self.notice:
            print(f"{where}: {self.notice}", file=sys.stderr)

    def is_data(self, values: Sequence[Any]) -> bool:
        """Whether the row is neither empty nor the header again, as in files that were joined."""
        if len(values) > 1 and values[0] in self.names and _distinct(values) == self.names:
            return False
        return bool(reach(values))

    def cells(self, values: Sequence[Any]) -> dict[str, Any]:
        """A row's values by name. A column without a name appears only where it has a value."""
        cells = dict(zip(self.names, values, strict=False))
        if len(values) != len(self.names) or "" in cells:
            cells = {}
            for i in range(max(len(values), len(self.names))):
                name = self.names[i] if i < len(self.names) else ""
                value = values[i] if i < len(values) else ""
                if name or value != "":
                    cells[name or f"column {i + 1}"] = value
        return cells


def name_key(name: object) -> str:
    """A column's name without its letter case, spaces, punctuation or number as a duplicate."""
    return re.sub(r" \(\d+\)$|[\W_]", "", str(name).casefold())


def find_column(names: Iterable[str], *wanted: str) -> str | None:
    """The column that has the first of the `wanted` names, however it is spelt."""
    keys = {name_key(name): name for name in reversed(list(names))}
    return next((keys[key] for key in map(name_key, wanted) if key in keys), None)


def named_column(wanted: str, names: Collection[str]) -> str:
    """The column that the user means, among those beside the text."""
    if name := wanted if wanted in names else find_column(names, wanted):
        return name
    listed = ", ".join(map(repr, names)) or "none"
    raise InputError(f"There is no column {wanted!r}. The columns beside the text are: {listed}.")


def cell(fields: Mapping[str, Any], column: str | None) -> str:
    value = None if column is None else fields.get(column)
    return "" if value is None else str(value).strip()


def reach(values: Sequence[Any]) -> int:
    """The number of cells up to the last filled one. An empty row has 0."""
    count = len(values)
    while count and not str(values[count - 1]).strip():
        count -= 1
    return count


def find_header(rows: Sequence[Sequence[Any]], text_column: str | None) -> Header:
    """The header among a table's first rows. Titles and export details above it are passed over."""
    reaches = [reach(row) for row in rows]
    filled = [i for i, count in enumerate(reaches) if count]
    if not filled:
        return Header([], len(rows), False)
    width = median_high(reaches[i] for i in filled)
    wanted = {name_key(text_column)} if text_column else _PROSE

    def is_known(i: int) -> bool:
        keys = {name_key(cell) for cell in rows[i] if len(str(cell)) < 500}
        return bool(keys & (wanted if reaches[i] >= width else wanted - _TITLES))

    def header_at(i: int, known: bool) -> Header:
        names, above = _distinct(rows[i]), filled.index(i)
        doubts = [f"Rows skipped above it: {above}."] if above else []
        doubts += [] if known else ["If that is data, add a header."]
        notice = " ".join([f"the header is {_listed(names)}.", *doubts]) if doubts else ""
        return Header(names, i + 1, known, notice)

    wide = [i for i in filled if reaches[i] >= width]
    first = next((i for i in wide[:-1] if reaches[i + 1]), wide[0])
    known = [i for i in filled[:_HEADER_WITHIN] if is_known(i)]
    if known:
        best = max(
            known, key=lambda i: (_are_names(rows[i]), min(reaches[i], width), _is_full(rows[i]))
        )
        # In a table's body, "review" is a value: below a full row of names, or beside other values.
        in_body = first < best and reaches[first] >= reaches[best]
        named_above = _are_names(rows[first]) and _is_full(rows[first])
        if not (in_body and (named_above or not _are_names(rows[best]))):
            return header_at(best, True)
    body = rows[first + 2 :]  # a survey's export has a second row of names
    if _are_names(rows[first]) and not _recurs(rows[first], body):
        return header_at(first, False)
    return Header([f"column {i + 1}" for i in range(max(map(len, rows)))], filled[0], False)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:40]) or "none"


def _recurs(row: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a cell comes again in its column, as a value does and a name does not."""
    pairs = (pair for other in below if other != row for pair in zip(row, other, strict=False))
    return any(cell == other and _has_letters(cell) for cell, other in pairs)


def _is_full(row: Sequence[Any]) -> bool:
    return len({str(cell).strip() for cell in row} - {""}) == reach(row)


def _are_names(row: Sequence[Any]) -> bool:
    """Whether no cell is a number, a date or a sentence. A survey's question is a name."""
    cells = [text for cell in row if (text := str(cell).strip())]
    if len(cells) == 1 and len(cells[0].split()) > 1 and not cells[0].endswith(("?", ":")):
        return len(cells[0]) < 40 and name_key(cells[0].split()[-1]) in _PROSE
    return all(_has_letters(cell) and not _is_sentence(cell) for cell in cells)


def _is_sentence(cell: str) -> bool:
    return cell[-1] in (".!。！" if " " in cell else "。！")


def _has_letters(value: object) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value))


def _distinct(row: Sequence[Any]) -> list[str]:
    names, taken = [], set()
    for i, cell in enumerate(row, 1):
        name = str(cell).strip()
        names.append(f"{name} ({i})" if name and name in taken else name)
        taken.add(name)
    return names


def is_unspaced(text: str) -> bool:
    """Whether it is prose in a script without spaces, such as Chinese."""
    return not text.isascii() and text.count(" ") < 3 * len(_UNSPACED_PROSE.findall(text))


def _is_prose(value: object) -> bool:
    if not isinstance(value, str):
        return False
    words = [word for word in value.split(maxsplit=20) if _has_letters(word)]
    return len(words) > 2 or bool(_UNSPACED_PROSE.search(value))


def choose_text_column(sample: Sequence[dict[str, Any]], wanted: str | None, where: str) -> str:
    """The `wanted` column, or the only one that can be the text, by its name or else its values."""
    names = list(dict.fromkeys(name for cells in sample for name in cells))
    listed = _listed(names)
    if wanted is not None:
        if (name := wanted if wanted in names else find_column(names, wanted)) is None:
            raise InputError(
                f"{where} has no column {wanted!r} for --text-column. It has {listed}."
            )
        return name
    if len(names) == 1 and not any(isinstance(c.get(names[0]), dict | list) for c in sample):
        return names[0]
    values = {name: [v for c in sample if (v := c.get(name)) not in (None, "")] for name in names}
    keys = {name: name_key(name) for name in names}
    worded = [name for name in names if any(map(_has_letters, values[name]))]
    # A survey's question can end in "time" or "name" too.
    free = [n for n in worded if len(n.split()) > 4 or not _METADATA.search(keys[n])]
    prose = {n for n in free if 3 * sum(map(_is_prose, values[n])) >= len(values[n])}
    for choices in (
        [name for name in names if keys[name] == "text"],
        [name for name in worded if keys[name] in _REVIEW],
        [name for name in names if keys[name] in _REVIEW and not values[name]],
        [name for name in free if keys[name] in _PROSE or name in prose],
        [name for name in names if keys[name] in _PROSE and not values[name]],
        free,
    ):
        if len(choices) == 1:
            return choices[0]
        if choices:
            break
    could = f"could be in {' or '.join(map(repr, choices[:10]))}" if choices else "was not found"
    raise InputError(
        f"{where}: the review text {could}. Name its column with --text-column. "
        f"The columns are {listed}."
    )
