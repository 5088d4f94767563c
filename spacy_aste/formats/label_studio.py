"""Label Studio's JSON export."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..tables.columns import choose_text_column
from ..tables.source import Row
from .links import Link, Marked, Region, pair_up
from .offsets import by_saved_text, same_words
from .record import Labelled, Reading, located

_UPLOAD = re.compile(r"/data/(upload|local-files)/")
_ADDRESS = re.compile(r"(/|[a-z0-9-]+://)\S+$")


def read(name: str, rows: Iterable[Row], reading: Reading) -> Iterator[Labelled]:
    return pair_up(name, _tasks(name, rows, reading), reading)


def is_flattened(cells: dict[str, Any]) -> bool:
    """Whether the row comes from the JSON-MIN, CSV or TSV export, which hold no relations."""
    return {"annotation_id", "annotator"} <= cells.keys() or any(
        isinstance(value, list) and value and isinstance(value[0], dict) and "labels" in value[0]
        for value in cells.values()
    )


def _tasks(name: str, rows: Iterable[Row], reading: Reading) -> Iterator[Marked]:
    for place, task, _ in rows:
        place = f"task {task['id']}" if "id" in task else place
        with located(name, place):
            annotations = task.get("annotations") or task.get("completions") or []
            submitted = [a for a in annotations if not a.get("was_cancelled")]
            if not submitted:
                kind = "cancelled tasks" if annotations else "tasks that nobody labelled"
                reading.notes[f"{kind}, skipped"] += 1
                continue
            if len(submitted) > 1:
                reading.notes[
                    "tasks labelled twice or more: the ground truth or latest is used"
                ] += 1
            result = max(reversed(submitted), key=_precedence)["result"]
            marked = _marked(place, task["data"], result, f"{name}, {place}", reading)
        yield marked


def _precedence(annotation: dict[str, Any]) -> tuple[bool, str]:
    time = annotation.get("updated_at") or annotation.get("created_at") or ""
    return bool(annotation.get("ground_truth")), time


def _marked(
    place: str, data: dict[str, Any], result: list[dict[str, Any]], where: str, reading: Reading
) -> Marked:
    spans = [item for item in result if item.get("type") == "labels"]
    values = [span["value"] for span in spans]
    if len({span.get("to_name") for span in spans}) > 1:
        raise ValueError("its spans lie in several texts; label one text a task")
    text = _text(data, spans, where, reading)
    if _UPLOAD.match(text) or (spans and _ADDRESS.match(text)):
        raise ValueError(
            f"the export holds the path {text[:80]!r}, not the text; import the texts "
            "themselves as tasks"
        )
    regions = [
        (span.get("id"), Region(term, label))
        for span, term in zip(spans, by_saved_text(text, values, reading), strict=True)
        for label in span["value"].get("labels") or [None]
    ]
    by_id = dict(reversed(regions))
    links = [
        Link(by_id.get(item["from_id"]), by_id.get(item["to_id"]), item.get("labels") or ())
        for item in result
        if item.get("type") == "relation"
    ]
    return Marked(place, text, [region for _, region in regions], links)


def _text(data: dict[str, Any], spans: list[dict[str, Any]], where: str, reading: Reading) -> str:
    """The value that was labelled. The labelling setup names it, and the export leaves that out."""
    values = [span["value"] for span in spans if span["value"].get("text")]
    holders = {
        key: text
        for key, text in data.items()
        if isinstance(text, str)
        and all(same_words(v["text"], text[v["start"] : v["end"]]) for v in values)
    }
    choices = data if reading.text_column else holders or data
    key = spans[0].get("to_name", "") if spans and not reading.text_column else ""
    if key not in choices:
        key = choose_text_column([choices], reading.text_column, where)
    return str(data[key])
