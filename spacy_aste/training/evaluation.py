"""Running a pipeline on labelled Docs, and calibrating its scores on them."""

from collections.abc import Callable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from tqdm import tqdm

from ..components import AspectClassifier, TripletExtractor
from ..loading import aste_pipe
from ..networks.calibration import Calibration
from ..triplets import read_stored
from .scoring import score_aspects, score_polarities, score_triplets, triplet_keys

LOWEST_RAW = 0.05  # calibration looks at every triplet at least this likely
_SCORERS: dict[str, Callable[..., dict[str, Any]]] = {
    "aste": score_triplets,
    "aspect_extractor": score_aspects,
    "aspect_classifier": score_polarities,
}


def predict(nlp: Language, gold: Sequence[Doc]) -> list[Example]:
    """Run from the raw text, as a user would."""
    pipe = aste_pipe(nlp)
    docs = (pipe.question(doc, nlp) for doc in tqdm(gold, unit="doc", disable=None, leave=False))
    return [Example(*pair) for pair in zip(nlp.pipe(docs), gold, strict=True)]


def evaluate(nlp: Language, gold: Sequence[Doc]) -> tuple[dict[str, Any], list[Example]]:
    """All scores. A model that finds aspects is also asked for the gold ones' polarities."""
    pipe, examples = aste_pipe(nlp), predict(nlp, gold)
    scores = _SCORERS[pipe.factory](examples, **pipe.scoring())
    if pipe.factory != AspectClassifier.factory and pipe.head.classifies:
        judge = AspectClassifier(nlp.vocab, pipe.model, threads=pipe.threads)
        judged = judge.pipe(judge.question(doc, nlp) for doc in gold)
        scores |= score_polarities(map(Example, judged, gold))
    return scores, examples


def calibrate(nlp: Language, dev: Sequence[Doc]) -> bool:
    """Fit the scores and the default threshold to `dev`. False if it is too small for that."""
    pipe = aste_pipe(nlp)
    if not isinstance(pipe, TripletExtractor):  # aspects have no threshold to choose
        return True
    parts = pipe.head.parts  # first, as a model that loads now brings its own calibration
    before, threshold = pipe.model.calibration, pipe.threshold
    pipe.model.calibration, pipe.threshold = Calibration(), LOWEST_RAW
    raw, right, n_gold = [], [], 0
    for example in predict(nlp, dev):
        gold = triplet_keys(example.reference, parts)
        n_gold += sum(key[0] is not None for key in gold)
        for triplet in read_stored(example.predicted) or ():
            if triplet.aspect:
                raw.append(triplet.score)
                right.append(triplet.key(parts) in gold)
    fitted = Calibration.fit(raw, right, n_gold)
    pipe.model.calibration, pipe.threshold = fitted or before, threshold
    return fitted is not None
