"""Records as pre-annotated tasks for the template in `assets/label-studio.xml`."""

import json
from collections.abc import Iterator

from .journal import Journal, json_line
from .records import Record


def task_lines(journal: Journal) -> Iterator[bytes]:
    """The tasks, least certain first. Only scores and file positions are held for the sort."""
    order, position = [], len(journal.heading)
    for line in journal.lines():
        record = json.loads(line)
        if record["text"].strip() and "error" not in record:
            order.append((not record["triplets"], _certainty(record), position))
        position += len(line)
    for *_, position in sorted(order):
        journal.file.seek(position)
        yield json_line(_task(json.loads(journal.file.readline())))


def _certainty(record: Record) -> float:
    return min((triplet["score"] for triplet in record["triplets"]), default=1.0)


def _task(record: Record) -> Record:
    regions: dict[str, Record] = {}

    def region(term: Record, label: str, *notes: str | None) -> str:
        key = f"{label}-{term['start']}-{term['end']}"
        value = {**term, "labels": [label]}
        place = {"type": "labels", "from_name": "label", "to_name": "text", "value": value}
        own = regions.setdefault(key, {"id": key, **place})
        if said := [note for note in notes if note]:  # what the template has no label for
            earlier = own.get("meta", {}).get("text", [])
            own["meta"] = {"text": list(dict.fromkeys(earlier + said))}
        return key

    relations = []
    for triplet in record["triplets"]:
        aspect, opinion, polarity = triplet["aspect"], triplet["opinion"], triplet["polarity"]
        category = triplet.get("category")
        if aspect and opinion:
            start, end = region(aspect, "ASPECT", category), region(opinion, "OPINION")
            ends = {"from_id": start, "to_id": end}
            labels = [polarity] if polarity else []
            relations.append({"type": "relation", **ends, "direction": "right", "labels": labels})
        elif opinion:
            region(opinion, f"IMPLICIT-{polarity}" if polarity else "OPINION", category)
        else:
            region(aspect, "ASPECT", polarity, category)
    prediction = {
        "model_version": "spacy-aste",
        "score": _certainty(record),
        "result": [*regions.values(), *relations],
    }
    data = {**record.get("fields", {}), "review_id": record["id"], "text": record["text"]}
    return {"data": data, "predictions": [prediction]}
