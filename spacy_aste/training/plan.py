"""Fitting the number of steps to the data, once the pipeline is initialised."""

import math
from collections import Counter

from spacy.language import Language
from tqdm import tqdm

from ..errors import InputError
from ..loading import learner
from .corpus import CurriculumCorpus, training_reader
from .items import read_items


def plan_steps(nlp: Language, *, epochs: float, min_steps: int, evaluations: int) -> None:
    """Say what can be learned, and set `max_steps` and `eval_frequency` if `max_steps` is 0."""
    if min(min_steps, evaluations) < 1:
        raise InputError("min_steps and evaluations are 1 or more.")
    config, corpus = nlp.config.interpolate(), training_reader(nlp)
    if corpus is None:
        return
    if not isinstance(corpus, CurriculumCorpus):
        raise InputError("spacy_aste.plan_steps.v1 needs the reader spacy_aste.Curriculum.v1.")
    if (pipe := learner(nlp)) is None:
        raise InputError("The pipeline has no aste or aspect component that is not frozen.")
    unusable: Counter[str] = Counter()
    items = read_items(corpus.path, nlp, unusable)
    golds = [
        gold
        for item in items
        if item.triplets
        for _, gold in pipe.lessons(item.example(nlp), unusable)
    ]
    if clashes := sum(map(pipe.head.clashes, golds)):
        unusable["overlaps another label, and the head can hold only one"] = clashes
    usable = sum(map(len, golds)) - clashes
    tqdm.write(f"Learning from {usable} {pipe.plural} in {len(items)} sentences")
    for reason, count in unusable.most_common():
        tqdm.write(f"  {count} cannot be learned: {reason}")
    if not usable:
        raise InputError(f"The model can learn none of the {pipe.plural} in the training data.")
    training = nlp.config["training"]
    steps = config["training"]["max_steps"]
    if not steps:
        between = math.ceil(max(min_steps, epochs * len(items) / corpus.batch_size) / evaluations)
        steps = between * evaluations
        training.update(max_steps=steps, eval_frequency=between)
    else:  # the last step has to be scored, or what it learned is never saved
        asked = min(steps, config["training"]["eval_frequency"])
        training["eval_frequency"] = next(n for n in range(asked, steps + 1) if steps % n == 0)
    # A number, not a reference: `nlp.resume_training()` reads this block uninterpolated.
    rate = training["optimizer"].get("learn_rate")
    if isinstance(rate, dict) and rate.get("@schedules") == "spacy_aste.warmup_decay.v1":
        rate["total_steps"] = steps
