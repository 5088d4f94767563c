"""Exact-match scores on character offsets. Every gold triplet counts, and duplicates count once."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ..candidates import KEYS
from ..triplets import POLARITIES, Range, read_stored

Key = tuple[Range | None, Range | None, str | None]


def triplet_keys(doc: Doc) -> set[Key]:
    return {(t.aspect, t.opinion, t.polarity) for t in read_stored(doc) or ()}


def score_triplets(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """Scores over the annotated examples. Triplets with an implicit aspect are scored apart."""
    counts: dict[str, PRFScore] = defaultdict(PRFScore)
    quiet = alarms = 0
    for example in examples:
        if read_stored(example.reference) is None:
            continue
        found, gold = _views(example.predicted), _views(example.reference)
        for name in gold:
            counts[name].score_set(found[name], gold[name])
        for label, key in KEYS.items():
            pool = {(s.start_char, s.end_char) for s in example.predicted.spans.get(key, ())}
            counts[key].score_set(pool, gold[label.lower()])
        if not gold["triplet"]:
            quiet += 1
            alarms += bool(found["triplet"])
    if not counts:
        return dict.fromkeys(("aste_p", "aste_r", "aste_f", "aste_per_type"))
    triplet, implicit = counts["triplet"], counts["implicit"]
    return {
        "aste_p": triplet.precision,
        "aste_r": triplet.recall,
        "aste_f": triplet.fscore,
        "aste_per_type": {polarity: counts[polarity].to_dict() for polarity in POLARITIES},
        **{f"aste_{name}_f": counts[name].fscore for name in ("aspect", "opinion", "pair")},
        **{f"{key}_r": counts[key].recall for key in KEYS.values()},
        "aste_implicit_f": implicit.fscore if len(implicit) else None,
        "aste_false_alarms": alarms / quiet if quiet else None,
    }


def _views(doc: Doc) -> dict[str, set[Any]]:
    triplets = triplet_keys(doc)
    named = {triplet for triplet in triplets if triplet[0]}
    return {
        "triplet": named,
        "implicit": triplets - named,
        "aspect": {aspect for aspect, _, _ in named},
        "opinion": {opinion for _, opinion, _ in named if opinion},
        "pair": {triplet[:2] for triplet in named},
        **{polarity: {t for t in named if t[2] == polarity} for polarity in POLARITIES},
    }


def describe(scores: dict[str, Any]) -> str:
    """The scores as a table, in percent."""
    rows = {"Triplets": {x: scores[f"aste_{x}"] for x in "prf"}, **scores["aste_per_type"]}
    lines = [f"\n{'':<10}{'P':>7}{'R':>7}{'F1':>7}"]
    lines += [
        f"{name:<10}" + "".join(f"{100 * row[x]:7.1f}" for x in "prf") for name, row in rows.items()
    ]
    others = {
        "Aspect F1": "aste_aspect_f",
        "Opinion F1": "aste_opinion_f",
        "Pair F1": "aste_pair_f",
        "Aspect pool recall": "aste_aspect_candidates_r",
        "Opinion pool recall": "aste_opinion_candidates_r",
        "Implicit-aspect F1": "aste_implicit_f",
        "False alarms": "aste_false_alarms",
    }
    lines += [""] + [
        f"{name:<24}{100 * scores[key]:7.1f}"
        for name, key in others.items()
        if scores[key] is not None
    ]
    return "\n".join(lines)
