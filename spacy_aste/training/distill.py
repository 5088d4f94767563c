"""A small model learns from a large one's labels, and then from labelled data."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Config
from tqdm import tqdm

from ..errors import InputError
from ..formats.record import Labelled, to_doc
from ..loading import aste_pipe
from ..networks.torch_network import TorchNetwork
from ..tokens import tokenise
from ..triplets import read_stored, write_stored
from .as_typed import as_typed
from .data import fingerprint, hold_out
from .items import to_items
from .run import train
from .setup import component, load_config

LOWEST_SCORE = 0.1  # the teacher's doubts are taught too: a score is the probability to learn
EMPTY_RATIO = 0.6  # at most this many sentences without a triplet for each one with


def check(teacher: Language, config: Config) -> None:
    factories = {"teacher": aste_pipe(teacher).factory, "student": component(config)["factory"]}
    for role, factory in factories.items():
        if factory != "aste":
            raise InputError(
                f"distill works on triplet models, and the {role} is an {factory}. For a small "
                "aspect-level model, train its config with --encoder and a small encoder."
            )


def label(teacher: Language, texts: Iterable[str]) -> Iterator[Doc]:
    """The texts with the teacher's triplets, down to the unlikely ones."""
    pipe = aste_pipe(teacher)
    pipe.threshold = LOWEST_SCORE
    if isinstance(pipe.model.network, TorchNetwork):
        pipe.model.network.rough = True
    progress = tqdm(texts, desc="Teacher", unit="text", disable=None)
    return teacher.pipe(tokenise(teacher, text) for text in progress)


def typed_sentences(
    docs: Iterable[Doc], nlp: Language, dev: Iterable[Doc], empty_ratio: float | None = EMPTY_RATIO
) -> list[Doc]:
    """The Docs' distinct sentences that are not in `dev`, as people type them."""
    seen = {fingerprint(s.text) for doc in dev for s in _sentences(doc, nlp)}
    sentences = []
    for sentence in (s for doc in docs for s in _sentences(doc, nlp)):
        if (key := fingerprint(sentence.text)) not in seen:
            seen.add(key)
            sentences.append(sentence)
    full = sum(bool(sentence.triplets) for sentence in sentences)
    share = 1 if empty_ratio is None else empty_ratio * full / max(1, len(sentences) - full)
    chance = random.Random(0)
    kept = [sentence for sentence in sentences if sentence.triplets or chance.random() < share]
    return [to_doc(record, nlp) for record in as_typed(kept)]


def _sentences(doc: Doc, nlp: Language) -> Iterator[Labelled]:
    for item in to_items(doc, nlp, Counter()):
        yield Labelled("", item.text, item.triplets)


def distill(
    config: Config,
    nlp: Language,
    taught: Iterable[Doc],
    labelled: Sequence[Doc],
    dev: Sequence[Doc],
    output: Path,
    *,
    start: Language | None = None,
    gpu: int = -1,
) -> Language:
    """Train on the `taught` Docs, then on the `labelled` ones. `nlp` is a blank pipeline."""
    if labelled and not dev:
        labelled, dev = hold_out(labelled, seed=0)
    sentences = typed_sentences(taught, nlp, dev)
    if not dev:
        print("There is no labelled dev set, so the dev scores measure agreement with the teacher")
        sentences, dev = hold_out(sentences, seed=0)
        for doc in dev:
            write_stored(doc, [t for t in read_stored(doc) or () if t.score >= 0.5])
    student = train(config, sentences, dev, output, start=start, gpu=gpu)
    if not labelled:
        return student
    gently = {"initialize.after_init.epochs": 2, "training.optimizer.learn_rate.peak": 0.0005}
    finetune = load_config("finetune", {"nlp.lang": nlp.lang, **gently})
    labelled = [*labelled, *typed_sentences(labelled, nlp, dev, empty_ratio=None)]
    return train(finetune, labelled, dev, output, start=student, gpu=gpu)
