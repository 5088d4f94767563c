"""Dates as exports write them, and the periods that a chart counts them in."""

import re
from collections.abc import Callable, Collection
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

_YEAR_FIRST = re.compile(
    r"(\d{4})(?:$|[-/.年](\d\d?)月?$|(?:[-/.年](\d\d?)[-/.月](\d\d?)|(\d\d)(\d\d))(?!\d))"
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/.,] ?(\d{4}|\d\d)(?:$|[T ,])")
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = parser.parserinfo()
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")
_YEARS = range(1971, 2100)  # 1900, 1970 and 9999 are how programs write "no date"
_MAX_PERIODS = 40
_UNITS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),
    "month": lambda day: f"{day:%b %Y}",
    "quarter": lambda day: f"Q{(day.month + 2) // 3} {day.year}",
    "year": lambda day: str(day.year),
}


def _names_a_month(text: str) -> bool:
    """Without a month's name that it knows, dateutil would take the day for the month."""
    return any(map(_ENGLISH.month, _WORD.findall(text)))


@lru_cache(maxsize=4096)
def parse_date(text: str, day_first: bool) -> date | None:
    """The date in a cell, if any. `day_first` decides 03/04/2024, and never 2024-03-04."""
    try:
        if match := _YEAR_FIRST.match(text):
            year, month, day = [*map(int, filter(None, match.groups())), 1, 1][:3]
            found = date(year, month, day)
        elif match := _YEAR_LAST.match(text):
            day, month, year = map(int, match.groups())
            year += 0 if year > 99 else 1900 if year >= 70 else 2000
            found = date(year, month, day) if day_first else date(year, day, month)
        elif match := _UNIX_TIME.fullmatch(text):
            found = datetime.fromtimestamp(int(match[1]), UTC).date()
        elif len(text) <= 80 and re.search(r"\d\d", text) and _names_a_month(text):
            found = parser.parse(text, default=datetime.min, fuzzy=True, ignoretz=True).date()
        else:
            return None
    except (ValueError, ArithmeticError):
        return None
    return found if found.year in _YEARS else None


def periods(dates: Collection[date]) -> tuple[str, dict[date, str]]:
    """The finest unit of time that fits a chart, and the period of each day in the dates' range."""
    first, last = min(dates), max(dates)
    days = [first + timedelta(n) for n in range((last - first).days + 1)]
    units = list(_UNITS)
    if all(day.day == 1 for day in dates):  # the file may give only months, or only years
        units = ["year"] if all(day.month == 1 for day in dates) else ["month", "quarter"]
    fitting = (unit for unit in units if len(set(map(_UNITS[unit], days))) <= _MAX_PERIODS)
    unit = next(fitting, "year")
    return unit, {day: _UNITS[unit](day) for day in days}
