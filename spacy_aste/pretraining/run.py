"""One pre-training run: weak labels, learning, scores, and the saved encoder."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from spacy.util import fix_random_seed
from tqdm import tqdm

from ..files import replacing
from ..formats import Reading
from ..loading import load_pipeline
from ..networks.torch_network import TorchNetwork
from ..training.data import read_labelled
from ..training.setup import choose_device
from . import learning
from .folder import Checkpoint, refuse_other_files
from .head import MultiTaskHead
from .ratings import Rated
from .weak_labels import WeakLabeller, WeakLesson


@dataclass(frozen=True, kw_only=True)
class Plan:
    encoder: str
    tasks: Sequence[str]
    model: str | None  # the one that has to agree; None is the bundled one
    epochs: int
    rate: float | None  # None goes by the encoder's width
    max_sentences: int | None
    seed: int


def pretrain(
    plan: Plan, reviews: Sequence[Rated], labelled: Sequence[Path], reading: Reading, output: Path
) -> None:
    """Learn the tasks from the reviews, and save the encoder as the folder `output`."""
    refuse_other_files(output)
    on_gpu = choose_device() >= 0
    with replacing(output.resolve()) as draft:
        fix_random_seed(plan.seed)
        checkpoint = Checkpoint(plan.encoder)
        encoder = checkpoint.encoder
        network = TorchNetwork(encoder, MultiTaskHead(encoder.width, plan.tasks))
        lessons = _weak_lessons(plan, reviews, labelled, reading, on_gpu)
        lessons, held = learning.hold_out(lessons, plan.seed)
        rate = plan.rate or learning.default_rate(encoder.width)
        print(
            f"Learning {', '.join(plan.tasks)} from {len(lessons)} sentences at the rate {rate:g}"
        )
        learning.learn(network, lessons, plan.epochs, rate, plan.seed)
        scores = learning.score(network, held)
        print(f"Accuracy on {len(held)} held-out sentences:")
        for task, (accuracy, baseline) in scores.items():
            print(f"  {task}: {100 * accuracy:.1f} (the commonest class: {100 * baseline:.1f})")
        facts = {"rate": rate, "sentences": len(lessons), "held_out": len(held)}
        by_task = {task: score._asdict() for task, score in scores.items()}
        checkpoint.save(draft, {**asdict(plan), **facts, "scores": by_task})
        refuse_other_files(output)  # some may have come during training
    print(f"Saved {output}")


def _weak_lessons(
    plan: Plan, reviews: Sequence[Rated], labelled: Sequence[Path], reading: Reading, on_gpu: bool
) -> list[WeakLesson]:
    """Label the reviews in random order, so that a capped set is a sample of them all."""
    nlp = load_pipeline(plan.model)
    labeller = WeakLabeller(nlp, read_labelled(labelled, nlp, reading))
    if on_gpu or not labeller.judge.model.network.is_int8:  # int8 runs only on the CPU
        labeller.judge.model.in_torch().rough = True
    if labeller.terms:
        print(f"Marking {len(labeller.terms)} aspect terms")
    else:
        print("There is no --labelled data, so the aspects are those that the model finds")
    if not labeller.checks_polarity:
        print("The model gives no polarity, so it only has to agree on the aspects")
    shuffled = random.Random(plan.seed).sample(reviews, len(reviews))
    with tqdm(shuffled, "Filtering", unit="review", leave=False, disable=None) as progress:
        lessons = labeller.label(progress, plan.max_sentences)
    capped = ", and stopped at --max-sentences" if len(lessons) == plan.max_sentences else ""
    print(f"Kept {len(lessons)} of {len(lessons) + labeller.dropped.total()} sentences{capped}")
    for reason, count in labeller.dropped.most_common():
        print(f"  {count} left out: {reason}")
    stars = Counter(sentence.classes["stars"] for sentence, _ in lessons)
    print(f"  Kept with 1 to 5 stars: {', '.join(str(stars[n]) for n in range(5))}", flush=True)
    return lessons
