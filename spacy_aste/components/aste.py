"""The `aste` pipe."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Optimizer

from .. import candidates
from ..heads.base import Decoded, WordTriplet
from ..networks.model import AsteModel, read_files
from ..sentences import Sentence, assign, split, to_characters, to_words
from ..triplets import POLARITIES, read_stored, write_stored

Found = list[tuple[Sentence, Decoded]]  # for one Doc
LARGE_BATCH = 128  # Docs
TRAINING_BATCH = 64  # sentences in one pass, which bounds the memory that long Docs take


class TripletExtractor(TrainablePipe):
    """Finds (aspect, opinion, polarity) triplets, and sets `doc._.triplets`."""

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
        if threads is not None and threads < 1:
            raise ValueError(f"The number of threads is 1 or more, not {threads}.")
        self.vocab = model.vocab = vocab
        self.model = model
        self.name = name
        self.cfg: dict[str, Any] = {}
        self.scorer = scorer
        self.threshold = threshold
        self.threads = threads
        self.loss_total = 0.0  # with `sentences_seen`, what the curriculum watches
        self.sentences_seen = 0

    @property
    def labels(self) -> tuple[str, ...]:
        return POLARITIES

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        # While one large batch is annotated and the next is tokenised, the network's threads
        # have work. Small batches are answered at once, as their caller may be waiting.
        ahead = int(batch_size >= LARGE_BATCH)
        started: deque[tuple[list[Doc], Callable[[], list[Found]]]] = deque()
        batches = minibatch(stream, size=batch_size)
        while True:
            try:
                docs = next(batches, None)
            except Exception:  # the input failed: hand over what is already under way
                yield from (doc for batch in started for doc in self._finish(*batch))
                raise
            if docs is None:
                break
            with self._handling_errors(docs):
                started.append((docs, self._start(docs)))
            if len(started) > ahead:
                yield from self._finish(*started.popleft())
        yield from (doc for batch in started for doc in self._finish(*batch))

    def _finish(self, docs: list[Doc], result: Callable[[], list[Found]]) -> list[Doc]:
        with self._handling_errors(docs):
            self.set_annotations(docs, result())
            return docs
        return []

    @contextmanager
    def _handling_errors(self, docs: list[Doc]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.get_error_handler()(self.name, self, docs, error)

    def predict(self, docs: Iterable[Doc]) -> list[Found]:
        return self._start(docs)()

    def _start(self, docs: Iterable[Doc]) -> Callable[[], list[Found]]:
        network, calibration = self.model.network, self.model.calibration
        threshold = calibration.threshold if self.threshold is None else self.threshold
        by_doc = [split(doc) for doc in docs]
        words = [sentence.words for sentences in by_doc for sentence in sentences]
        results = network.start(words, calibration.raw(threshold), self.threads)

        def finish() -> list[Found]:
            decoded = iter(results())
            return [[(sentence, next(decoded)) for sentence in sentences] for sentences in by_doc]

        return finish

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
                        decoded.candidates[channel], decoded.candidate_scores[channel], strict=True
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

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        weights: str | None = None,
    ) -> None:
        """Make the starting weights, or load them from a saved component's folder."""
        self.model.initialize(Path(weights) if weights else None)

    def lessons(
        self, example: Example, unusable: Counter[str]
    ) -> Iterator[tuple[Sentence, list[WordTriplet]]]:
        """An example's sentences with the triplets to learn. The others are counted by reason."""
        triplets = read_stored(example.reference)
        if triplets is None:
            return
        if example.predicted.text != example.reference.text:
            raise ValueError(
                "Triplets are aligned by characters, so both Docs of an Example need the same "
                f"text. Got {example.predicted.text[:80]!r} and {example.reference.text[:80]!r}."
            )
        head, sentences = self.model.network.head, split(example.predicted)
        for sentence, own in zip(sentences, assign(sentences, triplets, unusable), strict=True):
            gold = [to_words(sentence, triplet) for triplet in own]
            obstacles = [head.obstacle(triplet) for triplet in gold]
            unusable.update(filter(None, obstacles))
            yield sentence, [t for t, why in zip(gold, obstacles, strict=True) if why is None]

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from the annotated examples. Dropout is the model's own; `drop` is not used."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "TripletExtractor.update")
        lessons = [lesson for example in examples for lesson in self.lessons(example, Counter())]
        lessons.sort(key=lambda lesson: len(lesson[0].words))
        for batch in minibatch(lessons, size=TRAINING_BATCH):
            words = [sentence.words for sentence, _ in batch]
            loss = self.model.trainer.learn(words, [gold for _, gold in batch])
            losses[self.name] += loss
            self.loss_total += loss * len(batch)
            self.sentences_seen += len(batch)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        self.model.step(sgd)

    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        """Thinc's averaged weights do not reach torch, so there is nothing to swap in."""
        yield

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self.model.to_files())  # type: ignore[no-any-return]

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "TripletExtractor":
        self.model.from_files(srsly.msgpack_loads(bytes_data))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        files = self.model.to_files()
        Path(path).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            Path(path, name).write_bytes(content)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "TripletExtractor":
        self.model.from_files(read_files(Path(path)))
        return self
