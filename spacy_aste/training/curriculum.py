"""The length curriculum: when to add the next stage of longer sentences."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Curriculum:
    bounds: Sequence[int]  # a stage holds the sentences with fewer words than its bound
    tolerance: float  # the loss has converged when it varies by less than this share...
    window: int  # ...over this many epochs
    stage_steps: int  # an early stage ends after this many steps at the latest
    stage: int = 0
    steps: int = 0  # in this stage
    losses: list[float] = field(default_factory=list)

    @property
    def is_last(self) -> bool:
        return self.stage == len(self.bounds)

    def admits(self, words: int) -> bool:
        return bisect_right(self.bounds, words) <= self.stage

    def is_due(self) -> bool:
        """Whether to move on to the next stage."""
        recent = self.losses[-self.window :]
        converged = len(recent) == self.window and max(recent) - min(
            recent
        ) <= self.tolerance * max(recent)
        return not self.is_last and (converged or self.steps >= self.stage_steps)

    def advance(self) -> None:
        self.stage, self.steps, self.losses = self.stage + 1, 0, []
