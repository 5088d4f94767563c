"""Tables of reviews to texts with the classes that their ratings give. Nothing here needs spaCy."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..errors import InputError
from ..tables import Review
from ..tables.columns import RATING_NAME, cell, name_key, named_column

# Each task, with the ratings that it needs besides the stars.
TASKS = {
    "aspects": (),
    "polarity": (),
    "stars": (),
    "useful": ("useful",),
    "funny-cool": ("funny", "cool"),
}
_NAMES = {
    "stars": RATING_NAME,
    **{
        rating: re.compile(rf"(review|votes?|num)?({words})(votes?|count)?")
        for rating, words in (("useful", "useful|helpful"), ("funny", "funny"), ("cool", "cool"))
    },
}
_NUMBER = re.compile(r"(-?\d+(?:[.,]\d+)?)(?: ?(?:/|out of) ?5)?(?: stars?)?")
_ANSWERS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_MOST_OVER_SCALE = 0.1  # a larger share of stars over 5 means another scale, not slips

Columns = Mapping[str, str]  # names, by rating


class Rated(NamedTuple):
    text: str
    classes: dict[str, int]  # by task, counted from 0; "stars" is always there


def parse_tasks(values: Iterable[str]) -> list[str]:
    """The tasks that the options name, each of which may be a list with commas."""
    asked = {name for value in values for name in re.findall(r"[^,\s]+", value.lower())}
    if unknown := sorted(asked - TASKS.keys()):
        raise InputError(f"There is no task {unknown[0]!r}. The tasks are {', '.join(TASKS)}.")
    return [task for task in TASKS if task in asked]


def read_rated(
    tables: Sequence[tuple[str, Sequence[Review]]], tasks: Sequence[str], named: Columns
) -> tuple[list[Rated], list[str]]:
    """The usable reviews of the named tables, and the tasks: by default stars, with useful if
    every table has it. Prints what each table held."""
    if empty := [where for where, rows in tables if not rows]:
        raise InputError(f"{empty[0]} holds no reviews.")
    headers = [dict.fromkeys(name for row in rows for name in row.fields) for _, rows in tables]
    if not tasks:
        has_useful = "useful" in named or all(_candidates(names, "useful") for names in headers)
        tasks = ["stars", "useful"] if has_useful else ["stars"]
    ratings = ["stars", *(rating for task in tasks for rating in TASKS[task])]
    reviews = []
    for (where, rows), names in zip(tables, headers, strict=True):
        columns = {rating: _column(where, names, rating, named.get(rating)) for rating in ratings}
        reviews += _usable(where, rows, columns)
    return reviews, list(tasks)


def _candidates(names: Iterable[str], rating: str) -> list[str]:
    return [name for name in names if _NAMES[rating].fullmatch(name_key(name))]


def _column(where: str, names: Collection[str], rating: str, wanted: str | None) -> str:
    if wanted is not None:
        return named_column(wanted, names)
    found = _candidates(names, rating)
    if len(found) == 1:
        return found[0]
    could = f"could be {' or '.join(map(repr, found))}" if found else "was not found"
    raise InputError(
        f"{where}: the column for {rating} {could}. Name it with --{rating}-column. "
        f"The columns beside the text are: {', '.join(map(repr, names)) or 'none'}."
    )


def _number(value: str) -> float | None:
    match = _NUMBER.fullmatch(value.lower())
    return float(match[1].replace(",", ".")) if match else None


def _value(written: str, rating: str) -> int | None:
    """Stars from 0 to 4, or whether there are any votes. None if it is not on the scale."""
    number = _number(written)
    if rating == "stars":  # round() takes 2.5 and 3.5 away from the neutral 3
        return round(number) - 1 if number is not None and 1 <= number <= 5 else None
    if number is None:
        return _ANSWERS.get(written.lower())
    return int(number > 0) if number >= 0 else None


def _rated(row: Review, columns: Columns) -> Rated | str:
    """The review with its classes, or why it cannot be used."""
    if row.error or not row.text.strip():
        return "bad row" if row.error else "no text"
    classes = {}
    for rating, column in columns.items():
        written = cell(row.fields, column)
        if (value := _value(written, rating)) is None:
            scale = "a number from 1 to 5" if rating == "stars" else "a count"
            return f"{column!r} is not {scale}" if written else f"{column!r} is missing"
        classes[rating] = value
    if "funny" in classes:
        classes["funny-cool"] = classes.pop("funny") + classes.pop("cool")
    return Rated(row.text, classes)


def _usable(where: str, rows: Sequence[Review], columns: Columns) -> list[Rated]:
    read = [_rated(row, columns) for row in rows]
    usable = [review for review in read if isinstance(review, Rated)]
    sources = ", ".join(f"{rating} from {column!r}" for rating, column in columns.items())
    print(f"{where}: {len(usable)} usable reviews of {len(rows)}; {sources}")
    for reason, count in Counter(why for why in read if isinstance(why, str)).most_common():
        print(f"  {count} skipped: {reason}")
    over = sum((_number(cell(row.fields, columns["stars"])) or 0) > 5 for row in rows)
    if over > max(1, _MOST_OVER_SCALE * len(rows)):
        raise InputError(
            f"{where}: {over} values of {columns['stars']!r} are over 5. Rescale them to 1 to 5, "
            "or name another column with --stars-column."
        )
    if not usable:
        raise InputError(f"{where} holds no review with a text and the ratings to learn from.")
    return usable
