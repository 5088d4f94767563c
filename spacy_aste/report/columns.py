"""Which of a file's other columns hold the group and the date."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..tables.columns import RATING_NAME, cell, name_key, named_column
from .dates import parse_date

_THINGS = "product|item|model|asin|sku|app|business|restaurant|hotel|listing|商品|产品|餐厅|酒店"
_KINDS = "brand|store|shop|branch|location|category|department|group|品牌|店铺|门店|类别|分类"
_GROUP_NAMES = [  # the best first
    re.compile(rf"(parent)?({_THINGS})s?(name|title|名称?)?"),
    re.compile(rf"({_THINGS})s?(id|code|number|no|编号)"),
    re.compile(rf"({_THINGS})?({_KINDS})s?(name|id|名称?)?"),
]
_DATE_NAME = re.compile(
    r"date|time|created|posted|published|submitted|日期|时间|^(review)?(year|month|day|at)$"
)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_FEW = 30  # the most values of a column that is taken for groups by its values alone


@dataclass
class Columns:
    group: str | None = None
    date: str | None = None
    day_first: bool = False
    notes: list[str] = field(default_factory=list)  # what the reader should know of the choice


@dataclass
class _Survey:
    """What one column holds."""

    filled: int = 0
    numbers: int = 0
    dates: int = 0
    only_day_first: int = 0
    only_month_first: int = 0
    ambiguous: str = ""  # a date that reads both ways
    values: set[str] = field(default_factory=set)  # no more than it takes to tell few from many

    def add(self, value: str) -> None:
        self.filled += 1
        self.numbers += bool(_NUMBER.fullmatch(value))
        if len(self.values) <= _FEW:
            self.values.add(value)
        day_first, month_first = parse_date(value, True), parse_date(value, False)
        self.dates += bool(day_first or month_first)
        self.only_day_first += bool(day_first and not month_first)
        self.only_month_first += bool(month_first and not day_first)
        if day_first and month_first and day_first != month_first:
            self.ambiguous = value

    def date_rank(self, name: str) -> int | None:
        """How likely this is the date column: 0 is best, None is not at all."""
        if self.dates <= self.filled / 2 or "version" in name:  # 8.12.31 reads as a date
            return None
        if _DATE_NAME.search(name):
            return 0 if "review" in name else 2 if re.search("update|year|month", name) else 1
        return None if self.numbers > self.filled / 2 else 3

    def group_rank(self, name: str) -> int | None:
        """How likely this is the group column: 0 is best, None is not at all."""
        if len(self.values) < 2:
            return None
        for rank, pattern in enumerate(_GROUP_NAMES):
            if pattern.fullmatch(name):
                return rank
        if len(self.values) > _FEW:
            return None
        if RATING_NAME.fullmatch(name):
            return len(_GROUP_NAMES)
        repeats = self.filled >= 2 * len(self.values)
        are_words = self.numbers + self.dates < self.filled / 2
        return len(_GROUP_NAMES) + 1 if repeats and are_words else None


def _best(ranks: Mapping[str, int | None]) -> str | None:
    ranked = {name: rank for name, rank in ranks.items() if rank is not None}
    return min(ranked, key=ranked.__getitem__, default=None)


def choose_columns(
    rows: Iterable[Mapping[str, Any]],
    group: str | None = None,
    date: str | None = None,
    day_first: bool | None = None,
) -> Columns:
    """Check the columns that the user named, and find the others. An empty name means none."""
    surveys: dict[str, _Survey] = defaultdict(_Survey)
    for fields in rows:
        for name in fields:
            survey = surveys[name]
            if value := cell(fields, name):
                survey.add(value)

    chosen = Columns(day_first=bool(day_first))
    if group is None:
        chosen.group = _best({name: s.group_rank(name_key(name)) for name, s in surveys.items()})
    elif group:
        chosen.group = named_column(group, surveys)
    if date is None:
        chosen.date = _best({name: s.date_rank(name_key(name)) for name, s in surveys.items()})
    elif date:
        chosen.date = named_column(date, surveys)
    if chosen.date is None:
        return chosen

    dates = surveys[chosen.date]
    if not dates.dates:
        raise InputError(f"The column {chosen.date!r} holds no date, such as 2024-03-31.")
    if day_first is not None:
        return chosen
    chosen.day_first = dates.only_day_first > dates.only_month_first
    against, proof = sorted([dates.only_day_first, dates.only_month_first])
    if dates.ambiguous and proof > 20 * against:  # a slip or two does not undo the proof
        order = "day" if chosen.day_first else "month"
        note = f"Dates such as {dates.ambiguous} are read {order} first, like the column's others."
        chosen.notes.append(note)
    elif dates.ambiguous:
        question = (
            f"The date {dates.ambiguous} in the column {chosen.date!r} can be read two ways. "
            "Pass --day-first or --month-first."
        )
        if date:
            raise InputError(question)
        chosen.date = None
        chosen.notes.append(f"Change over time is left out. {question}")
    return chosen
