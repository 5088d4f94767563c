"""Benchmark runs that are recorded as they finish, so that an interrupted table can go on."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_aste.training.evaluation import predict
from spacy_aste.training.scoring import score_triplets, triplet_keys
from spacy_aste.triplets import read_stored

RESULTS = Path(__file__).parent / "results"
SETS = ("14lap", "14res", "15res", "16res")
BANDS = {"0.6": (0.55, 0.65), "0.8": (0.75, 0.85), "0.95": (0.9, 1.0)}

Record = dict[str, Any]


def recorded(table: str, key: Record, run: Callable[[], Record]) -> Record:
    """The saved record with this key, or else the one that `run` makes now."""
    path = RESULTS / f"{table}.jsonl"
    for record in map(json.loads, path.read_text().splitlines() if path.exists() else ()):
        if key.items() <= record.items():
            return dict(record)
    record = key | run()
    RESULTS.mkdir(exist_ok=True)
    with path.open("a") as out:
        print(json.dumps(record), file=out)
    return record


def aste_v2(data: Path, name: str, part: str) -> Path:
    return data / "aste-v2" / name / f"{part}_triplets.txt"


def measure(nlp: Language, gold: list[Doc]) -> Record:
    """Scores in percent, and for each band of `Triplet.score` the right and all triplets."""
    examples = predict(nlp, gold)
    scores = score_triplets(examples)
    found = [
        (triplet.score, triplet[:3] in triplet_keys(example.reference))
        for example in examples
        for triplet in read_stored(example.predicted) or ()
    ]
    bands = {name: [right for s, right in found if a <= s <= b] for name, (a, b) in BANDS.items()}
    names = [name for name in ("p", "r", "f", "false_alarms") if scores[f"aste_{name}"] is not None]
    return {
        **{name: round(100 * scores[f"aste_{name}"], 2) for name in names},
        "bands": {name: [sum(right), len(right)] for name, right in bands.items()},
    }


def describe_bands(records: Iterable[Record]) -> str:
    bands = [record["bands"] for record in records]
    totals = {name: [sum(band[name][i] for band in bands) for i in (0, 1)] for name in BANDS}
    return "; ".join(
        f"scored about {name}: {right / max(1, count):.2f} right, of {count}"
        for name, (right, count) in totals.items()
    )
