"""The readers, callback and schedule that a config can name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from spacy.util import registry
from thinc.api import warmup_linear
from thinc.schedules import constant as constant_schedule

from ..errors import InputError


@registry.readers("spacy_aste.Dev.v1")
def make_dev_reader(path: Path | None) -> Callable:
    from ..training.corpus import read_dev

    if path is None:
        raise InputError("Name the dev data with --paths.dev.")
    return partial(read_dev, Path(path))


@registry.readers("spacy_aste.Curriculum.v1")
def make_curriculum(
    path: Path | None,
    batch_size: int,
    enabled: bool = True,
    bounds: list[int] = [10, 20],  # noqa: B006
    tolerance: float = 0.01,
    window: int = 3,
    stage_share: float = 0.08,
    seed: int = 0,
) -> Callable:
    from ..training.corpus import CurriculumCorpus

    if path is None:
        raise InputError("Name the training data with --paths.train.")
    return CurriculumCorpus(
        Path(path),
        batch_size=batch_size,
        bounds=bounds if enabled else [],
        tolerance=tolerance,
        window=window,
        stage_share=stage_share,
        seed=seed,
    )


@registry.callbacks("spacy_aste.plan_steps.v1")
def make_plan_steps(epochs: float, min_steps: int = 100, evaluations: int = 4) -> Callable:
    from ..training.plan import plan_steps

    return partial(plan_steps, epochs=epochs, min_steps=min_steps, evaluations=evaluations)


@registry.schedules("spacy_aste.warmup_decay.v1")
def make_schedule(peak: float, total_steps: int = 0, warmup: float = 0.1) -> Any:
    """Rise to `peak` over the share `warmup` of the steps, then fall to nothing.

    spacy_aste.plan_steps.v1 sets `total_steps`. Without it the rate stays at `peak`.
    """
    if not total_steps:
        return constant_schedule(peak)
    return warmup_linear(peak, int(warmup * total_steps), total_steps)
