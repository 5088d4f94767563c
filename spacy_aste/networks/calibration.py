"""From a head's raw probabilities to scores that say how often a triplet is right."""

import math
from dataclasses import dataclass

import numpy as np
import torch

_EDGE = 1e-6
_FEWEST = 30  # right and wrong triplets, each, to fit a curve on


@dataclass(frozen=True)
class Calibration:
    """Platt scaling, and the default threshold on the scaled score."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5

    def score(self, raw: float) -> float:
        return _sigmoid(self.slope * _logit(raw) + self.intercept)

    def raw(self, score: float) -> float:
        return score and _sigmoid((_logit(score) - self.intercept) / self.slope)

    @classmethod
    def fit(cls, raw: list[float], right: list[bool], n_gold: int) -> "Calibration | None":
        """Fit to predictions on held-out data. None if there are too few to tell."""
        if min(sum(right), len(right) - sum(right)) < _FEWEST:
            return None
        logits = torch.tensor([_logit(p) for p in raw], dtype=torch.float64)
        weights = torch.tensor([0.0, 0.0], dtype=torch.float64, requires_grad=True)
        optimizer = torch.optim.LBFGS([weights], line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimizer.zero_grad()
            scaled = weights[0].exp() * logits + weights[1]
            value = torch.binary_cross_entropy_with_logits(scaled, logits.new_tensor(right)).mean()
            value.backward()
            return value

        optimizer.step(loss)
        curve = cls(round(weights[0].exp().item(), 4), round(weights[1].item(), 4))
        grid = np.arange(0.01, 0.81, 0.01)  # the best is about half the F1, so low on hard tasks
        kept = np.array([curve.score(p) for p in raw]) >= grid[:, None]
        f1 = 2 * (kept & np.array(right)).sum(1) / (kept.sum(1) + n_gold)
        # F1 is flat and noisy near its peak, so take the middle of its best stretch.
        best = grid[np.convolve(f1, np.ones(15), mode="same").argmax()]
        return cls(curve.slope, curve.intercept, round(float(best), 2))


def _logit(p: float) -> float:
    p = min(max(p, _EDGE), 1 - _EDGE)
    return math.log(p / (1 - p))


def _sigmoid(x: float) -> float:
    return 0.5 + 0.5 * math.tanh(x / 2)
