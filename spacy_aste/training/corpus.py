"""The corpus readers: labelled Docs as batches of sentences, short ones first."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import resolve_dot_names
from tqdm import tqdm

from ..components import SentencePipe
from ..errors import InputError
from ..loading import aste_pipe, own_pipes
from .curriculum import Curriculum
from .items import Item, read_corpus, read_items


def read_dev(path: Path, nlp: Language) -> Iterator[Example]:
    """Whole Docs, each with the input that its task gives."""
    pipe = aste_pipe(nlp)
    return (Example(pipe.question(gold, nlp), gold) for gold in read_corpus(path, nlp))


def training_reader(nlp: Language) -> object:
    """The reader of the config's training data, or None if it names none."""
    config = nlp.config.interpolate()
    if config["paths"].get("train") is None:
        return None
    return resolve_dot_names(config, [config["training"]["train_corpus"]])[0]


def whole_corpus(nlp: Language) -> list[Example] | None:
    """All that the curriculum will give. spaCy shows `initialize` only its first 100 examples."""
    reader = training_reader(nlp)
    if not isinstance(reader, CurriculumCorpus) or not reader.path.exists():
        return None
    return [item.example(nlp) for item in read_items(reader.path, nlp, Counter())]


class CurriculumCorpus:
    """Each call yields one epoch of the stage that training has reached."""

    def __init__(
        self,
        path: Path,
        *,
        batch_size: int,
        bounds: Sequence[int],
        tolerance: float,
        window: int,
        stage_share: float,
        seed: int,
    ) -> None:
        if list(bounds) != sorted(set(bounds)) or not 0 <= stage_share * len(bounds) < 1:
            raise InputError(
                "The curriculum's bounds must rise, and its early stages must leave steps for "
                f"the last. Got bounds = {list(bounds)} and stage_share = {stage_share}."
            )
        if batch_size < 1:
            raise InputError(f"The batch size is 1 or more, not {batch_size}.")
        self.path = path
        self.batch_size = batch_size
        self.stage_share = stage_share
        self.curriculum = Curriculum(bounds, tolerance, window, stage_steps=0)
        self._random = random.Random(seed)
        self._items: list[Item] = []
        self._announced: int | None = None
        self._step = 0

    def __call__(self, nlp: Language) -> Iterator[Example]:
        config = nlp.config.interpolate()
        curriculum = self.curriculum
        if curriculum.bounds:
            _check(config, self.batch_size)
        _refuse_other_learners(nlp, config["training"]["frozen_components"])
        curriculum.stage_steps = int(self.stage_share * config["training"]["max_steps"])
        self._items = self._items or read_items(self.path, nlp, Counter())
        while not (items := self._admitted()) or curriculum.is_due():
            curriculum.advance()
        loss_before, seen_before = _progress(nlp)
        size = next((pipe.model.network.size for pipe in _learners(nlp)), len)
        for batch in self._batches(items, size):
            yield from (item.example(nlp) for item in batch)
            if curriculum.bounds and _learners(nlp) and _progress(nlp)[1] == seen_before:
                # Nothing learned from it: the caller is listing the data, so give it the rest.
                given = set(map(id, batch))
                yield from (item.example(nlp) for item in self._items if id(item) not in given)
                return
            self._announce(len(items))
            self._step += 1
            curriculum.steps += 1
            if curriculum.is_due():
                return
        loss, seen = _progress(nlp)
        if seen > seen_before:
            curriculum.losses.append((loss - loss_before) / (seen - seen_before))

    def _admitted(self) -> list[Item]:
        return [item for item in self._items if self.curriculum.admits(len(item.words))]

    def _batches(self, items: list[Item], size: Callable[[list[str]], int]) -> list[list[Item]]:
        """Batches of similar length in random order. A short batch comes last, as spaCy's
        batcher counts from the start of the epoch."""
        self._random.shuffle(items)
        whole = len(items) - len(items) % self.batch_size
        ranked = sorted(items[:whole], key=lambda x: size(x.words) + self._random.uniform(-1, 1))
        batches = [ranked[i : i + self.batch_size] for i in range(0, whole, self.batch_size)]
        self._random.shuffle(batches)
        return batches + [items[whole:]] * (whole < len(items))

    def _announce(self, sentences: int) -> None:
        stage, bounds = self.curriculum.stage, self.curriculum.bounds
        if bounds and stage != self._announced:
            self._announced = stage
            lengths = "any length" if self.curriculum.is_last else f"under {bounds[stage]} words"
            tqdm.write(
                f"Curriculum stage {stage + 1} of {len(bounds) + 1}, from step {self._step}: "
                f"{sentences} sentences of {lengths}"
            )


def _learners(nlp: Language) -> list[SentencePipe]:
    return [pipe for pipe in own_pipes(nlp) if pipe.model.has_weights]


def _progress(nlp: Language) -> tuple[float, int]:
    """The running loss and sentence count."""
    pipes = _learners(nlp)
    return sum(pipe.loss_total for pipe in pipes), sum(pipe.sentences_seen for pipe in pipes)


def _refuse_other_learners(nlp: Language, frozen: list[str]) -> None:
    for name, pipe in nlp.pipeline:
        is_learning = getattr(pipe, "is_trainable", False) and name not in frozen
        if is_learning and not isinstance(pipe, SentencePipe):
            raise InputError(
                f"The curriculum reader gives triplets or aspects only, so {name!r} would "
                "learn nothing. Freeze it, or read the data with spacy.Corpus.v1."
            )


def _check(config: dict, batch_size: int) -> None:
    training = config["training"]
    is_planned = "spacy_aste.plan_steps" in str(config["initialize"]["after_init"])
    needs = {
        "max_epochs = -1, or spaCy shuffles the stages together": training["max_epochs"] == -1,
        "max_steps above 0, or the spacy_aste.plan_steps.v1 callback": training["max_steps"] > 0
        or is_planned,
        "patience = 0, or training can stop in an early stage": not training["patience"],
        'the batcher "spacy.batch_by_sequence.v1", which keeps the order, of the same size': (
            training["batcher"]["@batchers"] == "spacy.batch_by_sequence.v1"
            and training["batcher"]["size"] == batch_size
        ),
    }
    if unmet := [need for need, met in needs.items() if not met]:
        raise InputError(f"In [training], the curriculum needs {'; and '.join(unmet)}.")
