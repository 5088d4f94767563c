"""The `aste` pipe."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from .. import candidates
from ..networks.model import AsteModel
from ..sentences import to_characters
from ..triplets import read_stored, write_stored
from .base import Found, SentencePipe


class TripletExtractor(SentencePipe):
    """Finds (aspect, opinion, polarity) triplets, and sets `doc._.triplets`."""

    factory = "aste"
    noun, plural = "triplet", "triplets"
    headline = ("aste_f", "F1")
    merits = ("aste_f", "aste_implicit_f")
    read = staticmethod(read_stored)

    def __init__(
        self,
        vocab: Vocab,
        model: AsteModel,
        name: str = "aste",
        *,
        threshold: float | None = None,
        threads: int | None = None,
        scorer: Callable[..., dict[str, Any]] | None = None,
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"The threshold lies between 0 and 1, not {threshold}.")
        super().__init__(vocab, model, name, threads=threads, scorer=scorer)
        self.threshold = threshold

    def _lowest_raw_score(self) -> float:
        calibration = self.model.calibration
        return calibration.raw(calibration.threshold if self.threshold is None else self.threshold)

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Found]) -> None:
        calibrated = self.model.calibration.score
        for doc, found in zip(docs, scores, strict=True):
            triplets = [
                to_characters(sentence, triplet, calibrated(triplet.score))
                for sentence, decoded in found
                for triplet in decoded.triplets
                if sentence.owns(triplet)
            ]
            write_stored(doc, triplets)
            for channel, (label, key) in enumerate(candidates.KEYS.items()):
                pool = sorted(
                    (sentence.tokens[first], sentence.tokens[last] + 1, score)
                    for sentence, decoded in found
                    for (first, last), score in zip(
                        decoded.candidates[channel].tolist(),
                        decoded.candidate_scores[channel].tolist(),
                        strict=True,
                    )
                    if score >= 0 and first in sentence.core
                )
                label_id = doc.vocab.strings.add(label)
                doc.spans[key] = candidates.CandidateGroup(
                    doc,
                    name=key,
                    attrs={"scores": [score for _, _, score in pool]},
                    spans=[Span(doc, start, end, label_id) for start, end, _ in pool],
                )
