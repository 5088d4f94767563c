"""Exact-match scores on character offsets. Every gold triplet counts, and duplicates count once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ..aspects import read_aspects
from ..candidates import KEYS
from ..triplets import POLARITIES, TRIPLET, Key, read_stored


def triplet_keys(doc: Doc, parts: Sequence[str] = TRIPLET) -> set[Key]:
    keys = {triplet.key(parts) for triplet in read_stored(doc) or ()}
    return {key for key in keys if any(key[:2])}


def score_triplets(
    examples: Iterable[Example], *, parts: Sequence[str] = TRIPLET, **_: Any
) -> dict[str, Any]:
    """Scores over the annotated examples. Triplets with an implicit aspect are scored apart."""
    counts: dict[str, PRFScore] = defaultdict(PRFScore)
    quiet = alarms = 0
    for example in examples:
        if read_stored(example.reference) is None:
            continue
        found, gold = _views(example.predicted, parts), _views(example.reference, parts)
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
        **{
            f"{key}_r": counts[key].recall if counts[key].tp + counts[key].fp else None
            for key in KEYS.values()
        },
        "aste_implicit_f": implicit.fscore if len(implicit) else None,
        "aste_all_f": (triplet + implicit).fscore if len(implicit) else None,
        "aste_false_alarms": alarms / quiet if quiet else None,
    }


def _views(doc: Doc, parts: Sequence[str]) -> dict[str, set[Any]]:
    triplets = triplet_keys(doc, parts)
    named = {triplet for triplet in triplets if triplet[0]}
    return {
        "triplet": named,
        "implicit": triplets - named,
        "aspect": {triplet[0] for triplet in named},
        "opinion": {triplet[1] for triplet in named if triplet[1]},
        "pair": {triplet[:2] for triplet in named},
        **{polarity: {t for t in named if t[2] == polarity} for polarity in POLARITIES},
    }


def score_aspects(
    examples: Iterable[Example],
    *,
    parts: Sequence[str] = TRIPLET,
    common: Collection[str] = (),
    **_: Any,
) -> dict[str, Any]:
    """`aspect_polarity_f` needs the polarity too, and passes over gold aspects that have none.
    `aspect_rare_f` is for the texts whose gold aspects are all outside `common`."""
    spans, rare, joint = PRFScore(), PRFScore(), PRFScore()
    for example in examples:
        if (labels := read_aspects(example.reference)) is None:
            continue
        gold = {label.aspect: label.polarity for label in labels if label.aspect}
        found = {t.aspect: t.polarity for t in read_aspects(example.predicted) or () if t.aspect}
        spans.score_set(set(found), set(gold))
        text = example.text
        if gold and not any(text[start:end].casefold() in common for start, end in gold):
            rare.score_set(set(found), set(gold))
        joint.score_set(*({x for x in own.items() if gold.get(x[0], 1)} for own in (found, gold)))
    return {
        **{f"aspect_{name}": value for name, value in spans.to_dict().items()},
        "aspect_rare_f": rare.fscore if len(rare) else None,
        "aspect_polarity_f": joint.fscore if "polarity" in parts else None,
    }


def score_polarities(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """Over the gold aspects that have a polarity. One that was given no answer is wrong."""
    pairs = []
    for example in examples:
        found = {t.aspect: t.polarity for t in read_aspects(example.predicted) or ()}
        gold = {t.key() for t in read_aspects(example.reference) or () if t.polarity}
        pairs += [(found.get(key[0]), key[2]) for key in gold]
    if not pairs:
        return dict.fromkeys(("polarity_acc", "polarity_macro_f"))
    counts = {name: PRFScore() for name in POLARITIES if any(name == x[1] for x in pairs)}
    for name, count in counts.items():
        count.score_set(*({i for i, x in enumerate(pairs) if x[side] == name} for side in (0, 1)))
    return {
        "polarity_acc": sum(found == gold for found, gold in pairs) / len(pairs),
        "polarity_macro_f": sum(count.fscore for count in counts.values()) / len(counts),
        "polarity_per_type": {name: count.to_dict() for name, count in counts.items()},
    }
