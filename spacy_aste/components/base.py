"""What the pipes share: streaming, the training step, and saving."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Optimizer

from ..errors import InputError
from ..heads.base import Decoded, Head, Lesson, WordTriplet
from ..networks.model import AsteModel, read_files
from ..sentences import Sentence, assign, split, to_words
from ..syntax import Parses, add_syntax, load_parser, trees_of, with_trees
from ..tokens import tokenise
from ..triplets import POLARITIES, StoredTriplet

Found = list[tuple[Sentence, Decoded]]  # for one Doc
LARGE_BATCH = 128  # Docs
TRAINING_BATCH = 64  # sentences in one pass, which bounds the memory that long Docs take


class SentencePipe(TrainablePipe):
    """Runs a head on a Doc's sentences. A subclass says where its labels lie on the Doc."""

    factory: ClassVar[str]
    noun: ClassVar[str]  # what it learns from, for messages
    plural: ClassVar[str]
    headline: ClassVar[tuple[str, str]]  # its main score's key and name
    merits: ClassVar[tuple[str, ...]]  # the scores whose sum says which model is better

    def __init__(
        self,
        vocab: Vocab,
        model: AsteModel,
        name: str | None = None,
        *,
        threads: int | None = None,
        scorer: Callable[..., dict[str, Any]] | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"The number of threads is 1 or more, not {threads}.")
        self.vocab = model.vocab = vocab
        self.model = model
        self.name = name or self.factory
        self.cfg: dict[str, Any] = {}
        self.scorer = scorer
        self.threads = threads
        self.loss_total = 0.0  # with `sentences_seen`, what the curriculum watches
        self.sentences_seen = 0
        self._parses: Parses = {}  # of the training sentences

    @property
    def labels(self) -> tuple[str, ...]:
        return POLARITIES

    @property
    def head(self) -> Head:
        head = self.model.network.head
        self._check(type(head))
        return head

    def _check(self, head: type[Head]) -> None:
        if self.factory not in head.factories:
            raise InputError(
                f"The head {head.kind} serves {' and '.join(head.factories)}, not {self.factory}."
            )

    @staticmethod
    def read(doc: Doc) -> list[StoredTriplet] | None:
        """The labels of this pipe's kind, or None if the Doc is not annotated with them."""
        raise NotImplementedError

    @classmethod
    def teaches(cls, labels: Sequence[StoredTriplet]) -> bool:
        """Whether a sentence with these labels has anything to learn from."""
        return True

    def cuts(self, labels: Sequence[StoredTriplet]) -> set[int]:
        """The offsets at which the task's input has a token's edge, whatever the tokenizer says."""
        return set()

    def hint(self, doc: Doc, labels: Sequence[StoredTriplet]) -> None:
        """Put on an input Doc what the task gives of the gold labels."""

    def question(self, gold: Doc, nlp: Language) -> Doc:
        """The input that `gold` is the answer to: its raw text, with any trees that it brings."""
        labels = self.read(gold) or []
        trees = trees_of(gold[:]) if self.model.parser else None
        if trees:
            words, spaces = [t.text for t in gold], [bool(t.whitespace_) for t in gold]
            doc = with_trees(nlp, words, spaces, trees)
        else:
            doc = tokenise(nlp, gold.text, self.cuts(labels))
        self.hint(doc, labels)
        return doc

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
        return self._start(list(docs))()

    def _sentences(self, doc: Doc) -> list[Sentence]:
        """What the head reads of an input Doc."""
        return split(doc)

    def _lowest_raw_score(self) -> float:
        return 0.0

    def _start(self, docs: list[Doc]) -> Callable[[], list[Found]]:
        parser = self.head.parser
        by_doc = [self._sentences(doc) for doc in docs]
        if parser:
            add_syntax(zip(docs, by_doc, strict=True), parser)
        passages = [sentence for sentences in by_doc for sentence in sentences]
        results = self.model.network.start(passages, self._lowest_raw_score(), self.threads)

        def finish() -> list[Found]:
            decoded = iter(results())
            return [[(sentence, next(decoded)) for sentence in sentences] for sentences in by_doc]

        return finish

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        weights: str | None = None,
    ) -> None:
        """Make the starting weights, or load them from a saved component's folder."""

        def lessons() -> list[Lesson]:
            examples = self._all_examples(get_examples, nlp)
            return list(self._parsed(examples, lambda example: self._aligned(example, Counter())))

        if not (weights or self.model.folder):
            self._check(self.model.head_type)
        self.model.initialize(Path(weights) if weights else None, lessons)
        if parser := self.head.parser:
            load_parser(parser)

    @staticmethod
    def _all_examples(
        get_examples: Callable[[], Iterable[Example]], nlp: Language | None
    ) -> Iterable[Example]:
        from ..training.corpus import whole_corpus  # which needs the pipes

        return (nlp and whole_corpus(nlp)) or get_examples()

    def _aligned(
        self, example: Example, unusable: Counter[str]
    ) -> Iterator[tuple[Sentence, list[WordTriplet]]]:
        """An example's sentences, each with its labels in word positions."""
        labels = self.read(example.reference)
        if labels is None:
            return
        if example.predicted.text != example.reference.text:
            raise ValueError(
                "Labels are aligned by characters, so both Docs of an Example need the same "
                f"text. Got {example.predicted.text[:80]!r} and {example.reference.text[:80]!r}."
            )
        sentences = split(example.predicted)
        for sentence, own in zip(sentences, assign(sentences, labels, unusable), strict=True):
            if self.teaches(own):
                yield sentence, [to_words(sentence, triplet) for triplet in own]

    def lessons(
        self, example: Example, unusable: Counter[str]
    ) -> Iterator[tuple[Sentence, list[WordTriplet]]]:
        """An example's sentences with the labels to learn. The others are counted by reason."""
        head = self.head
        for sentence, whole in self._aligned(example, unusable):
            gold = list(dict.fromkeys(triplet.only(head.parts) for triplet in whole))
            obstacles = [head.obstacle(triplet) for triplet in gold]
            unusable.update(filter(None, obstacles))
            yield sentence, [t for t, why in zip(gold, obstacles, strict=True) if why is None]

    def _parsed(
        self,
        examples: Iterable[Example],
        teach: Callable[[Example], Iterable[tuple[Sentence, list[WordTriplet]]]],
    ) -> Iterator[Lesson]:
        by_doc = [(example.predicted, list(teach(example))) for example in examples]
        if parser := self.model.parser:
            sentences = ((doc, [sentence for sentence, _ in own]) for doc, own in by_doc)
            add_syntax(sentences, parser, self._parses)
        return (lesson for _, own in by_doc for lesson in own)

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
        validate_examples(examples, f"{type(self).__name__}.update")
        lessons = self._parsed(examples, lambda example: self.lessons(example, Counter()))
        for batch in minibatch(sorted(lessons, key=lambda x: len(x[0].words)), TRAINING_BATCH):
            loss = self.model.trainer.learn(*zip(*batch, strict=True))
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

    def scoring(self) -> dict[str, Any]:
        """What the scorer needs to know of the model."""
        return {"parts": self.head.parts}

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return super().score(examples, **self.scoring(), **kwargs)  # type: ignore[no-any-return]

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self.model.to_files())  # type: ignore[no-any-return]

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self.model.from_files(srsly.msgpack_loads(bytes_data))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        files = self.model.to_files()
        Path(path).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            Path(path, name).write_bytes(content)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.model.from_files(read_files(Path(path)))
        return self
