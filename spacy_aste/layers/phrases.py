"""A sentence's trees as graphs over its words.

A phrase tree is held as `depths`, of shape (word, word): how many phrases hold both words, which
is the depth of their lowest common ancestor. The whole sentence has depth 1.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from ..heads.base import WordRange

Merge = Literal["product", "sum", "conditional_sum"]
CLAUSE = 2  # the depth of the phrases that the sentence itself divides into


def derive_phrases(heads: Sequence[int], deps: Sequence[str]) -> list[WordRange]:
    """Each word's subtree, and two kinds of phrase that a dependency tree has no node for: the
    first part of a coordination, and the predicate that follows a subject."""
    n = len(heads)
    words, parents = np.arange(n), np.asarray(heads)
    under, above = np.zeros((n, n), bool), words
    while not under[above, words].all():
        under[above, words] = True
        above = parents[above]
    firsts, lasts = under.argmax(1), n - 1 - under[:, ::-1].argmax(1)
    joins = np.array([dep in ("cc", "conj") for dep in deps]) & (parents < words)
    subjects = np.array(["subj" in dep for dep in deps]) & (parents > words)
    own_lasts = lasts.copy()
    np.minimum.at(own_lasts, parents[joins], firsts[joins] - 1)
    starts = np.concatenate([firsts, firsts, lasts[subjects] + 1])
    ends = np.concatenate([lasts, own_lasts, own_lasts[parents[subjects]]])
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def phrase_depths(phrases: Iterable[WordRange], n: int) -> np.ndarray:
    """A phrase counts once, and only if it has several words."""
    bounds = np.array(list({(0, n - 1), *(p for p in phrases if p[0] < p[1])}))
    words = np.arange(n)
    holds = ((bounds[:, :1] <= words) & (words <= bounds[:, 1:])).astype(np.float32)
    return (holds.T @ holds).astype(np.int64)  # type: ignore[no-any-return]


def level_graphs(
    depths: np.ndarray, heads: Sequence[int], aspects: Sequence[WordRange], count: int, merge: Merge
) -> np.ndarray:
    """(aspect, level, word, word): the neighbours at `count` levels of the tree, evenly spaced from
    that of the aspect's smallest phrase up to the whole sentence."""
    lowest = depths[tuple(np.transpose(aspects))]
    levels = np.linspace(lowest, 1, count, axis=1).round()
    together = depths >= levels[..., None, None]
    loops = np.eye(len(heads), dtype=bool)
    arcs = loops[list(heads)]
    arcs |= arcs.T
    if merge == "conditional_sum":
        arcs &= depths >= CLAUSE
    return (together & arcs if merge == "product" else together | arcs) | loops  # type: ignore[no-any-return]


def separating_words(depths: np.ndarray, left: WordRange, right: WordRange) -> np.ndarray:
    """The words on the branches between two aspects under their lowest common ancestor, such as
    "but". If there is no such branch, all the words between them."""
    between = np.arange(left[1] + 1, right[0])
    common = depths[left[0], right[1]]
    is_inner = (depths[left[1], between] <= common) & (depths[right[0], between] <= common)
    return between[is_inner] if is_inner.any() else between
