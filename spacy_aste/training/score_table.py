"""Scores as `evaluate` prints them."""

from typing import Any

_TABLES = {"aste": "Triplets", "aspect": "Aspects", "polarity": ""}
_FIGURES = {
    "aste_aspect_f": "Aspect F1",
    "aste_opinion_f": "Opinion F1",
    "aste_pair_f": "Pair F1",
    "aste_aspect_candidates_r": "Aspect pool recall",
    "aste_opinion_candidates_r": "Opinion pool recall",
    "aste_implicit_f": "Implicit-aspect F1",
    "aste_all_f": "F1 with the implicit",
    "aste_false_alarms": "False alarms",
    "aspect_rare_f": "F1 on rare aspects",
    "aspect_polarity_f": "F1 with polarity",
    "polarity_acc": "Polarity accuracy",
    "polarity_macro_f": "Polarity macro F1",
}


def describe(scores: dict[str, Any]) -> str:
    """The scores as a table, in percent."""
    rows = {}
    for prefix, name in _TABLES.items():
        if scores.get(f"{prefix}_f") is not None:
            rows[name] = {x: scores[f"{prefix}_{x}"] for x in "prf"}
        rows.update(scores.get(f"{prefix}_per_type") or {})
    lines = [f"\n{'':<10}{'P':>7}{'R':>7}{'F1':>7}"]
    lines += [
        f"{name:<10}" + "".join(f"{100 * row[x]:7.1f}" for x in "prf") for name, row in rows.items()
    ]
    lines += [""] + [
        f"{name:<24}{100 * scores[key]:7.1f}"
        for key, name in _FIGURES.items()
        if scores.get(key) is not None
    ]
    return "\n".join(lines)
