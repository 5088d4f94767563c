"""Triplets to a symmetric grid of ten relations between words, and back.

A diagonal cell says whether its word begins or continues a term. Any other cell says that its
two words share a term, or that they join an aspect to an opinion with a polarity.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..heads.base import Decoded, Gold, WordTriplet, overlap

N_RELATIONS = 10
NONE, B_ASPECT, B_OPINION, I_ASPECT, I_OPINION, ASPECT, OPINION, POLARITY = range(8)
BEGINS, INSIDES = slice(B_ASPECT, I_ASPECT), slice(I_ASPECT, ASPECT)


def to_grids(gold: Gold, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's relation and the probability to teach for it, both (sentence, word, word)."""
    relations = np.full((len(gold), n, n), NONE, dtype=np.int64)
    scores = np.zeros(relations.shape, dtype=np.float32)
    for grid, score, triplets in zip(relations, scores, gold, strict=True):
        for triplet in reversed(compatible(triplets)):  # a shared term gets its best score
            aspect, opinion = terms = [slice(first, last + 1) for first, last in triplet[:2]]
            grid[aspect, opinion] = grid[opinion, aspect] = POLARITY + triplet.polarity
            for role, term in enumerate(terms):
                grid[term, term] = ASPECT + role
                np.fill_diagonal(grid[term, term], I_ASPECT + role)
                grid[term.start, term.start] = B_ASPECT + role
            for block in product(terms, terms):
                score[block] = triplet.score
    return relations, scores


def compatible(triplets: Sequence[WordTriplet]) -> list[WordTriplet]:
    """The triplets that fit in one grid, best first: a word has one term, a pair one polarity."""
    kept: list[WordTriplet] = []
    for triplet in sorted(triplets, key=lambda t: -t.score):
        if not any(_clash(triplet, other) for other in kept):
            kept.append(triplet)
    return kept


def _clash(one: WordTriplet, other: WordTriplet) -> bool:
    return one[:2] == other[:2] or any(
        overlap(a, b) and (a_role, a) != (b_role, b)
        for (a_role, a), (b_role, b) in product(enumerate(one[:2]), enumerate(other[:2]))
    )


def from_grids(grids: np.ndarray, lengths: np.ndarray, threshold: float) -> list[Decoded]:
    """Decode probabilities of shape (sentence, relation, word, word).

    An aspect and an opinion are a pair if any cell between them has a polarity. The most frequent
    polarity wins, and of equally frequent ones the likelier. The score is the product of both
    terms' probabilities and the polarity's mean probability in those cells.
    """
    members, ranges, term_scores = _terms(grids.diagonal(axis1=2, axis2=3), lengths)
    aspects, opinions = members[:, :1], members[:, 1:].swapaxes(2, 3)
    chosen = grids.argmax(1)[:, None] == np.arange(POLARITY, N_RELATIONS)[:, None, None]
    votes = aspects @ chosen @ opinions  # (sentence, polarity, aspect, opinion)
    cells = aspects.sum(3, keepdims=True) * opinions.sum(2, keepdims=True)
    means = aspects @ grids[:, POLARITY:] @ opinions / cells.clip(min=1)
    polarities = (votes + means / 2).argmax(1)
    scores = np.take_along_axis(means, polarities[:, None], 1)[:, 0].clip(max=1)
    scores *= term_scores[:, 0, :, None] * term_scores[:, 1, None]
    pairs = np.nonzero(votes.any(1) & (scores >= threshold))
    decoded = [Decoded([], *own) for own in zip(ranges, term_scores, strict=True)]
    for i, a, o, polarity, score in zip(*pairs, polarities[pairs], scores[pairs], strict=True):
        aspect, opinion = ranges[i, (0, 1), (a, o)].tolist()
        triplet = WordTriplet(tuple(aspect), tuple(opinion), int(polarity), float(score))
        decoded[i].triplets.append(triplet)
    return decoded


def _terms(diagonal: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (sentence, relation, word) to the terms' words (sentence, role, term, word), ranges
    (sentence, role, term, 2) and probabilities (sentence, role, term). Unused places score -1."""
    word = np.arange(diagonal.shape[2])
    diagonal = diagonal * (word < lengths[:, None, None])  # so padding's first choice is NONE
    chosen = diagonal.argmax(1)[:, None] == np.arange(N_RELATIONS)[:, None]
    inside = chosen[:, BEGINS] | chosen[:, INSIDES]
    follows = np.roll(inside, 1, 2) & (word > 0)
    numbers = (inside & (chosen[:, BEGINS] | ~follows)).cumsum(2) * inside
    members = numbers[:, :, None] == np.arange(1, max(numbers.max(), 1) + 1)[:, None]
    first, sizes = members.argmax(3)[..., None], members.sum(3, keepdims=True)
    # A term is right if it begins at its first word, goes on, and stops after its last.
    begins, goes_on = diagonal[:, BEGINS, None], diagonal[:, INSIDES, None]
    steps = np.select(
        [word == first, members, word == first + sizes], [begins, goes_on, 1 - goes_on], 1
    )
    scores = np.where(members.any(3), steps.prod(3), -1)
    return members.astype(np.float32), np.concatenate([first, first + sizes - 1], 3), scores
