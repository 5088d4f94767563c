"""Running a pipeline on labelled Docs: its scores, its errors and its calibration."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from tqdm import tqdm

from ..loading import aste_pipe
from ..networks.calibration import Calibration
from ..triplets import Range, read_stored
from .scoring import Key, triplet_keys

LOWEST_RAW = 0.05  # calibration looks at every triplet at least this likely


class Mistake(NamedTuple):
    kind: str
    text: str
    gold: Key | None
    predicted: Key | None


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


def mistakes(example: Example) -> Iterator[Mistake]:
    """Each missed or wrong triplet, by kind. A near miss is listed once, with both triplets."""
    gold, found = triplet_keys(example.reference), triplet_keys(example.predicted)
    wrong, text = sorted(found - gold, key=str), example.text
    for missed in sorted(gold - found, key=str):
        near = next((t for t in wrong if all(map(_overlap, t[:2], missed[:2]))), None)
        if near:
            wrong.remove(near)
            yield Mistake("polarity" if near[:2] == missed[:2] else "span edges", text, missed, near)
        else:
            yield Mistake("missed pair" if _has_terms(found, missed) else "missed term", text, missed, None)
    for extra in wrong:
        yield Mistake("wrong pair" if _has_terms(gold, extra) else "extra term", text, None, extra)


def _overlap(a: Range | None, b: Range | None) -> bool:
    return a[0] < b[1] and b[0] < a[1] if a and b else a == b


def _has_terms(triplets: set[Key], triplet: Key) -> bool:
    """Whether the aspect and the opinion both occur in `triplets`, paired or not."""
    return any(_overlap(t[0], triplet[0]) for t in triplets) and any(
        _overlap(t[1], triplet[1]) for t in triplets
    )
