"""Running a pipeline on labelled Docs: and calibrating its scores on them."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from tqdm import tqdm

from ..loading import aste_pipe
from ..networks.calibration import Calibration
from ..triplets import read_stored
from .scoring import triplet_keys

LOWEST_RAW = 0.05  # calibration looks at every triplet at least this likely


def predict(nlp: Language, gold: Sequence[Doc]) -> list[Example]:
    """Run from the raw text, as a user would."""
    texts = tqdm([doc.text for doc in gold], unit="doc", disable=None, leave=False)
    return [Example(*pair) for pair in zip(nlp.pipe(texts), gold, strict=True)]


def calibrate(nlp: Language, dev: Sequence[Doc]) -> bool:
    """Fit the scores and the default threshold to `dev`. False if it is too small for that."""
    pipe = aste_pipe(nlp)
    pipe.model.network  # noqa: B018  (a model that loads now would bring its own calibration)
    before, threshold = pipe.model.calibration, pipe.threshold
    pipe.model.calibration, pipe.threshold = Calibration(), LOWEST_RAW
    raw, right, n_gold = [], [], 0
    for example in predict(nlp, dev):
        gold = triplet_keys(example.reference)
        n_gold += sum(aspect is not None for aspect, _, _ in gold)
        for triplet in read_stored(example.predicted) or ():
            if triplet.aspect:
                raw.append(triplet.score)
                right.append(triplet[:3] in gold)
    fitted = Calibration.fit(raw, right, n_gold)
    pipe.model.calibration, pipe.threshold = fitted or before, threshold
    return fitted is not None
