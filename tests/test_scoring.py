import random

import pytest
import spacy
from conftest import gold_doc
from spacy.training import Example

from spacy_aste.networks.calibration import Calibration
from spacy_aste.training import mistakes
from spacy_aste.training.scoring import score_triplets

NLP = spacy.blank("en")
TEXT = "The lid is flimsy and the pump is quiet"
GOLD = [("lid", "flimsy", "NEG"), ("pump", "quiet", "POS")]


def example(predicted, gold, text=TEXT):
    return Example(gold_doc(NLP, text, predicted), gold_doc(NLP, text, gold))


def test_micro_scores():
    scores = score_triplets(
        [
            example([GOLD[0], ("pump", "quiet", "NEG")], GOLD + GOLD[:1]),
            example([("It", "today", "POS")], [], "It came today"),
        ]
    )
    assert [scores[f"aste_{x}"] for x in "prf"] == pytest.approx([1 / 3, 1 / 2, 0.4])
    assert scores["aste_pair_f"] == scores["aste_aspect_f"] == pytest.approx(0.8)
    assert scores["aste_per_type"]["NEG"] == pytest.approx({"p": 0.5, "r": 1, "f": 2 / 3})
    assert scores["aste_false_alarms"] == 1


def test_no_predictions():
    scores = score_triplets([example([], GOLD)])
    assert [scores[f"aste_{x}"] for x in "prf"] == [0, 0, 0]


def test_implicit_aspects_are_scored_apart():
    scores = score_triplets([example(GOLD[:1], [GOLD[0], (None, "quiet", "POS")])])
    assert (scores["aste_f"], scores["aste_implicit_f"]) == (1, 0)


@pytest.mark.parametrize(
    "predicted, kinds",
    [
        (GOLD, []),
        ([GOLD[0], ("pump", "quiet", "NEG")], ["wrong polarity"]),
        ([GOLD[0], ("the pump", "quiet", "POS")], ["span edges"]),
        ([*GOLD, ("lid", "quiet", "POS")], ["wrong pair"]),
        ([GOLD[0], ("and", "quiet", "POS")], ["missed term", "extra term"]),
    ],
)
def test_errors_are_sorted_by_kind(predicted, kinds):
    assert [mistake.kind for mistake in mistakes.find(example(predicted, GOLD))] == kinds


def test_calibration_recovers_a_known_curve():
    chance, truth = random.Random(0), Calibration(slope=0.5, intercept=-0.5)
    raw = [chance.betavariate(0.4, 0.4) for _ in range(5000)]
    right = [chance.random() < truth.score(p) for p in raw]
    fitted = Calibration.fit(raw, right, n_gold=sum(right))
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -0.5), abs=0.1)
    assert fitted.score(fitted.raw(0.7)) == pytest.approx(0.7)
    assert Calibration.fit(raw[:20], right[:20], 10) is None
