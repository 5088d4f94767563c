"""What the page shows: exact counts of reviews, and as many sentences as it has room for.

A topic is anything that is counted: all opinions, those that name no aspect, a category or an
aspect. Counts are always [reviews, positive, negative, neutral], each of distinct reviews.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from datetime import date
from typing import Any

from ..extraction.records import Record
from . import store
from .aspects import Categories
from .columns import Columns
from .dates import periods

SAMPLE = 30  # sentences kept for each topic and polarity
TOPIC_BYTES = 3_500_000
PAGE_BYTES = 9_000_000
CHARTED = 60  # how many of the most named, praised and criticised are split by group and period
GROUPS = 200  # the largest groups; the others are counted as one

_COUNTS = """COUNT(DISTINCT review) AS reviews,
    COUNT(DISTINCT IIF(polarity = 0, review, NULL)) AS pos,
    COUNT(DISTINCT IIF(polarity = 1, review, NULL)) AS neg,
    COUNT(DISTINCT IIF(polarity = 2, review, NULL)) AS neu"""

_TOPICS = f"""
CREATE TABLE facts AS
    SELECT IIF(aspect = '', 'unnamed', 'aspect') AS kind, aspect AS name, *
        FROM mentions JOIN words USING (word)
    UNION ALL SELECT 'category', category, *
        FROM mentions JOIN words USING (word) WHERE category IS NOT NULL
    UNION ALL SELECT 'category', predicted_category, *
        FROM mentions JOIN words USING (word) WHERE predicted_category IS NOT NULL;
CREATE INDEX facts_by_topic ON facts (kind, name);

CREATE TABLE topics (
    topic INTEGER PRIMARY KEY, kind, name, category, reviews, pos, neg, neu, charted DEFAULT 0,
    UNIQUE (kind, name)
);
INSERT INTO topics
    SELECT ROW_NUMBER() OVER (ORDER BY kind = 'aspect', reviews DESC, name) - 1, *, 0
    FROM (SELECT kind, name, MIN(category), {_COUNTS} FROM facts GROUP BY kind, name);
UPDATE topics SET charted = 1 WHERE topic IN (
    SELECT topic FROM (
        SELECT topic, MIN(
            ROW_NUMBER() OVER (PARTITION BY kind ORDER BY topic),
            ROW_NUMBER() OVER (PARTITION BY kind ORDER BY pos DESC, topic),
            ROW_NUMBER() OVER (PARTITION BY kind ORDER BY neg DESC, topic)
        ) AS place FROM topics
    ) WHERE place <= {CHARTED}
);
CREATE VIEW topic_facts AS SELECT topic, charted, facts.* FROM topics JOIN facts USING (kind, name);
"""


def to_json(value: object) -> str:
    """JSON that can stand inside a script element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _size(value: object) -> int:
    return len(to_json(value).encode()) + 1


def _commonest(
    db: sqlite3.Connection, column: str, topic: int, polarity: int | None, limit: int
) -> list[tuple[str, int]]:
    return db.execute(
        f"""SELECT {column}, COUNT(DISTINCT review) AS n FROM topic_facts
        WHERE topic = ?1 AND {column} != '' AND (?2 IS NULL OR polarity = ?2)
        GROUP BY {column} ORDER BY n DESC, LENGTH({column}), {column} LIMIT ?3""",
        (topic, polarity, limit),
    ).fetchall()


def _topics(db: sqlite3.Connection) -> dict[int, list[Any]]:
    """[kind, label, category, counts, opinion words by polarity, labels] of each that fits."""
    topics, room = {}, TOPIC_BYTES
    rows = db.execute("SELECT * FROM topics ORDER BY NOT charted, topic")
    for topic, kind, name, category, *counts, charted in rows:
        labels = [label for label, _ in _commonest(db, "label", topic, None, 8)]
        words = [
            _commonest(db, "opinion", topic, polarity, 10 if charted else 4) if count else []
            for polarity, count in enumerate(counts[1:])
        ]
        if kind == "aspect":
            entry = [kind, labels[0], category or "", counts, words, labels[1:]]
        else:
            entry = [kind, name, "", counts, words, labels]
        room -= _size(entry)
        if room < 0:
            break
        topics[topic] = entry
    return topics


def _split(db: sqlite3.Connection, column: str, place: Mapping[int, int]) -> list[dict[str, Any]]:
    """Counts for each part of the `parts` table, which divides reviews by one of their columns."""
    source = f"reviews JOIN parts ON parts.value = reviews.{column}"
    parts = {
        part: {"label": label, "reviews": reviews, "counts": [0] * 4, "topics": {}}
        for part, label, reviews in db.execute(
            f"""SELECT part, label, COUNT(review) FROM parts
            LEFT JOIN (SELECT review, {column} AS value FROM reviews WHERE NOT failed) USING (value)
            GROUP BY part ORDER BY part"""
        )
    }
    for part, *counts in db.execute(
        f"SELECT part, {_COUNTS} FROM {source} JOIN mentions USING (review) GROUP BY part"
    ):
        parts[part]["counts"] = counts
    for part, topic, *counts in db.execute(
        f"""SELECT part, topic, {_COUNTS} FROM {source} JOIN topic_facts USING (review)
        WHERE charted GROUP BY part, topic"""
    ):
        if topic in place:
            parts[part]["topics"][place[topic]] = counts
    return list(parts.values())


def _new_parts(db: sqlite3.Connection) -> None:
    db.execute("DROP TABLE IF EXISTS parts")
    db.execute("CREATE TABLE parts (value TEXT PRIMARY KEY, part INTEGER, label TEXT)")


def _groups(db: sqlite3.Connection, place: Mapping[int, int]) -> dict[str, Any]:
    _new_parts(db)
    db.execute(
        f"""INSERT INTO parts
        SELECT grp, MIN(n, {GROUPS}), IIF(n < {GROUPS}, SUBSTR(grp, 1, 200), NULL) FROM (
            SELECT grp, ROW_NUMBER() OVER (ORDER BY COUNT(*) DESC, grp) - 1 AS n
            FROM reviews WHERE NOT failed GROUP BY grp
        )"""
    )
    parts = _split(db, "grp", place)
    db.execute(
        f"""CREATE TABLE by_group AS SELECT part, topic, {_COUNTS}
        FROM reviews JOIN parts ON value = grp JOIN topic_facts USING (review)
        WHERE kind = 'aspect' GROUP BY part, topic"""
    )
    db.execute("CREATE INDEX by_part ON by_group (part)")
    for n, part in enumerate(parts):
        part["top"] = [
            [
                [place[topic], count]
                for topic, count in db.execute(
                    f"""SELECT topic, {side} FROM by_group WHERE part = ? AND {side}
                    ORDER BY {side} DESC, topic LIMIT 3""",
                    (n,),
                )
                if topic in place
            ]
            for side in ("pos", "neg")
        ]
    return {"parts": parts, "total": db.execute("SELECT COUNT(*) FROM parts").fetchone()[0]}


def _time(db: sqlite3.Connection, place: Mapping[int, int]) -> dict[str, Any] | None:
    days = db.execute("SELECT DISTINCT day FROM reviews WHERE day IS NOT NULL AND NOT failed")
    if not (dates := [date.fromisoformat(day) for (day,) in days]):
        return None
    unit, period_of = periods(dates)
    number = {label: n for n, label in enumerate(dict.fromkeys(period_of.values()))}
    _new_parts(db)
    db.executemany(
        "INSERT INTO parts VALUES (?, ?, ?)",
        ((day.isoformat(), number[label], label) for day, label in period_of.items()),
    )
    return {"parts": _split(db, "day", place), "unit": unit}


def _sentence(db: sqlite3.Connection, place: Mapping[int, int], sentence: int) -> list[Any]:
    """[pieces, triplets, id, group, day].

    A triplet is [topic, opinion, polarity], and then its category if the model gave one.
    """
    pieces, *about = db.execute(
        """SELECT pieces, id, SUBSTR(grp, 1, 200), day FROM sentences JOIN reviews USING (review)
        WHERE sentence = ?""",
        (sentence,),
    ).fetchone()
    triplets = [
        [place.get(topic), opinion, polarity, *filter(None, [category])]
        for topic, opinion, polarity, category in db.execute(
            """SELECT topic, opinion, polarity, predicted_category
            FROM mentions JOIN words USING (word)
            JOIN topics ON kind = IIF(aspect = '', 'unnamed', 'aspect') AND name = aspect
            WHERE sentence = ? ORDER BY position""",
            (sentence,),
        )
    ]
    return [json.loads(pieces), triplets, *about]


def _samples(db: sqlite3.Connection, place: Mapping[int, int], room: int) -> dict[str, Any]:
    """The sentences, and the positions of those in each topic's sample.

    Charted topics get their whole sample first. Then each other gets one sentence, then a second.
    """
    drawn = db.execute(
        f"""SELECT topic, sentence FROM (
            SELECT topic, charted, MIN(sentence) AS sentence,
                ROW_NUMBER() OVER (PARTITION BY topic, polarity ORDER BY lot) AS turn
            FROM topic_facts GROUP BY topic, polarity, lot
        ) WHERE turn <= {SAMPLE} ORDER BY NOT charted, turn, topic"""
    )
    sentences: list[Any] = []
    positions: dict[int, int] = {}
    samples: list[list[int]] = [[] for _ in place]
    room -= _size(samples)
    for topic, sentence in drawn:
        if topic not in place:
            continue
        if sentence not in positions:
            entry = _sentence(db, place, sentence)
            if (size := _size(entry)) > room:
                continue
            room -= size
            positions[sentence] = len(sentences)
            sentences.append(entry)
        if positions[sentence] not in samples[place[topic]]:
            samples[place[topic]].append(positions[sentence])
            room -= _size(positions[sentence])
        if room < 1000:
            break
    return {"sentences": sentences, "samples": samples}


def summarise(
    records: Iterable[Record],
    columns: Columns | None = None,
    categories: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The page's data, from `extract`'s records. It reads them once and holds few in memory."""
    columns = columns or Columns()
    with closing(sqlite3.connect("")) as db:  # no name: a temporary file, removed on closing
        store.fill(db, records, columns, Categories(categories or {}))
        db.executescript(_TOPICS)
        topics = _topics(db)
        place = {topic: n for n, topic in enumerate(topics)}
        reviews, failed, undated, triplets, aspects = db.execute(
            """SELECT COUNT(*) FILTER (WHERE NOT failed), COUNT(*) FILTER (WHERE failed),
                COUNT(*) FILTER (WHERE NOT failed AND day IS NULL),
                (SELECT COUNT(*) FROM mentions), (SELECT COUNT(*) FROM topics WHERE kind = 'aspect')
            FROM reviews"""
        ).fetchone()
        unlisted = aspects - sum(kind == "aspect" for kind, *_ in topics.values())
        left_out = {
            "Rows that could not be read": failed,
            "Reviews left out of the time chart for want of a date": columns.date and undated,
            "Rare aspects that are counted in the totals but not listed": unlisted,
        }
        summary = {
            "reviews": reviews,
            "triplets": triplets,
            "aspects": aspects,
            "counts": db.execute(f"SELECT {_COUNTS} FROM mentions").fetchone(),
            "notes": columns.notes + [f"{what}: {n:,}." for what, n in left_out.items() if n],
            "topics": list(topics.values()),
            "charted": db.execute("SELECT COUNT(*) FROM topics WHERE charted").fetchone()[0],
            "groups": columns.group and {"column": columns.group, **_groups(db, place)},
            "time": _time(db, place),
        }
        return summary | _samples(db, place, PAGE_BYTES - _size(summary))
