"""The training loop, and accuracy on held-out reviews."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from spacy.util import minibatch
from thinc.api import Adam
from tqdm import tqdm

from ..errors import InputError
from ..layers.tagging import OUTSIDE
from ..networks.torch_network import TorchNetwork
from ..networks.trainer import Trainer, TrainerSettings
from ..registry import make_schedule
from .head import IGNORED, MultiTaskHead
from .weak_labels import WeakLesson

BATCH = 32  # sentences
HEAD_RATE = 5e-4
HELD_SHARE = 0.05
MOST_HELD = 1000  # reviews
_SORTED_BATCHES = 50  # sentences are sorted by length within runs of this many batches


class Score(NamedTuple):
    accuracy: float
    baseline: float  # of always answering the commonest class


def default_rate(width: int) -> float:
    """2e-5 for a base-size encoder. A narrower one needs more, and a wider one bears less."""
    return min(1e-4, 2e-5 * (768 / width) ** 2)


def hold_out(lessons: Sequence[WeakLesson], seed: int) -> tuple[list[WeakLesson], list[WeakLesson]]:
    """Split off whole reviews, since a review's sentences share their ratings."""
    reviews = sorted({sentence.review for sentence, _ in lessons})
    if len(reviews) < 2:
        raise InputError(
            f"The kept sentences come from {len(reviews)} reviews, which is too few to learn from."
        )
    count = min(MOST_HELD, math.ceil(HELD_SHARE * len(reviews)))
    held = set(random.Random(seed).sample(reviews, count))
    return (
        [lesson for lesson in lessons if lesson[0].review not in held],
        [lesson for lesson in lessons if lesson[0].review in held],
    )


def batches(sizes: Sequence[int], chance: random.Random) -> list[list[int]]:
    """Each index once, in shuffled batches of similar sizes."""
    runs = minibatch(chance.sample(range(len(sizes)), len(sizes)), BATCH * _SORTED_BATCHES)
    made = [batch for run in runs for batch in minibatch(sorted(run, key=sizes.__getitem__), BATCH)]
    return chance.sample(made, len(made))


def learn(
    network: TorchNetwork, lessons: Sequence[WeakLesson], epochs: int, rate: float, seed: int
) -> None:
    """`rate` is the encoder's peak learning rate."""
    settings = TrainerSettings(
        encoder_rate=rate / HEAD_RATE, adversarial=0.0, train_embeddings=False, bfloat16=True
    )
    trainer, chance = Trainer(network, settings), random.Random(seed)
    sizes = [network.size(sentence.words) for sentence, _ in lessons]
    steps = epochs * math.ceil(len(lessons) / BATCH)
    optimizer = Adam(make_schedule(HEAD_RATE, steps), L2=0.01, grad_clip=1.0)
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in tqdm(batches(sizes, chance), f"Epoch {epoch}", leave=False, disable=None):
            total += len(batch) * trainer.learn(*zip(*(lessons[i] for i in batch), strict=True))
            trainer.step(optimizer)
            optimizer.step_schedules()
        if not math.isfinite(total):
            raise InputError(f"Training diverged at the rate {rate:g}. Give a lower --rate.")
        print(f"Epoch {epoch} of {epochs}: loss {total / len(lessons):.3f}", flush=True)


@torch.no_grad()
def score(network: TorchNetwork, lessons: Sequence[WeakLesson]) -> dict[str, Score]:
    """By task. Polarity is scored only on the words of aspects."""
    head = cast(MultiTaskHead, network.head)
    right: Counter[str] = Counter()
    classes: dict[str, Counter[int]] = defaultdict(Counter)
    for batch in minibatch(sorted(lessons, key=lambda lesson: len(lesson[0].words)), BATCH):
        for task, logits, target in head.outputs(network.encoder, *zip(*batch, strict=True)):
            counted = target > OUTSIDE if task == "polarity" else target != IGNORED
            right[task] += int((logits.argmax(-1) == target)[counted].sum())
            classes[task].update(target[counted].tolist())
    return {
        task: Score(right[task] / seen.total(), max(seen.values()) / seen.total())
        for task, seen in classes.items()
    }
