"""Linguistic features of word pairs: tags, dependency label, tree distance, relative position."""

from collections.abc import Sequence

import numpy as np

from ..heads.base import Syntax

FARTHEST_IN_TREE = 8  # arcs; longer paths count as this long, and so do separate trees
FARTHEST_IN_TEXT = 24  # words


class PairFeatures:
    """Numbers the values of all four features in one range, so that one table embeds them.

    Labels other than the given ones share the number of the unknown label.
    """

    count = 4

    def __init__(self, tags: Sequence[str], deps: Sequence[str]) -> None:
        self.tags = {tag: i for i, tag in enumerate(dict.fromkeys(tags), 1)}
        self.deps = {dep: i for i, dep in enumerate(dict.fromkeys(deps), 1)}
        sizes = [
            (len(self.tags) + 1) ** 2,
            2 + 2 * (len(self.deps) + 1),  # no arc, the word itself, each label up and down
            FARTHEST_IN_TREE + 1,
            2 * FARTHEST_IN_TEXT + 1,
        ]
        self.size = sum(sizes)
        self.offsets = np.cumsum([0, *sizes[:-1]])[:, None, None]

    def __call__(self, batch: Sequence[Syntax]) -> np.ndarray:
        """Numbers below `size`, of shape (sentence, feature, word, word)."""
        n = max(len(syntax.heads) for syntax in batch)
        word = np.arange(n)
        heads = np.tile(word, (len(batch), 1))
        tags, deps = np.zeros_like(heads), np.zeros_like(heads)
        for i, syntax in enumerate(batch):
            own = i, slice(len(syntax.heads))
            heads[own] = syntax.heads
            tags[own] = [self.tags.get(tag, 0) for tag in syntax.tags]
            deps[own] = [self.deps.get(dep, 0) for dep in syntax.deps]
        up = (heads[..., None] == word) * (2 + 2 * deps[..., None])
        down = (up + (up > 0)).swapaxes(1, 2)
        gap = word - word[:, None]
        features = np.broadcast_arrays(
            tags[..., None] * (len(self.tags) + 1) + tags[:, None],
            np.where(gap == 0, 1, np.maximum(up, down)),
            tree_distances(heads, FARTHEST_IN_TREE),
            gap.clip(-FARTHEST_IN_TEXT, FARTHEST_IN_TEXT) + FARTHEST_IN_TEXT,
        )
        return np.stack(features, 1) + self.offsets  # type: ignore[no-any-return]


def tree_distances(heads: np.ndarray, farthest: int) -> np.ndarray:
    """From (sentence, word) to the arcs between words (sentence, word, word), up to a limit."""
    word = np.arange(heads.shape[1])
    itself = word[:, None] == word
    above = ((heads[..., None] == word) | itself).astype(np.float32)
    for _ in range(len(word).bit_length()):  # each round doubles the reach
        above = np.minimum(above @ above, 1)
    shared, depth = above @ above.swapaxes(1, 2), above.sum(2)
    distances = (depth[..., None] + depth[:, None] - 2 * shared).astype(np.int64)
    return np.where(shared > 0, distances.clip(max=farthest), farthest)
