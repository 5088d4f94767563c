"""Tuples as paths of tokens, the grammar that those follow, and the tree that they form.

A token is one of the task's symbols, or the position of a word in the sentence. A path gives the
aspect's words and `|`, the opinion's words and `|`, the category and the polarity, or those of
them that the task has. Then comes its verdict, `true` or `false`. So every symbol closes a part.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..heads.base import IMPLICIT, N_POLARITIES, NO_POLARITY, WordTriplet

ROOT, TRUE, FALSE, END, UNNAMED, FIRST_POLARITY = range(6)
FIRST_CATEGORY = FIRST_POLARITY + N_POLARITIES
SYMBOLS = ("start", "true", "false", "|", "it", "positive", "negative", "neutral")
TERMS = ("aspect", "opinion")

Path = tuple[int, ...]  # without the root and the verdict


class Nodes(NamedTuple):
    """Where some prefixes of paths stand. Each tensor is (sentence, node)."""

    token: Tensor  # the last one
    part: Tensor  # the number of parts that are closed
    run: Tensor  # the number of words in the open part


class Tree(NamedTuple):
    nodes: Nodes
    visible: Tensor  # (sentence, node, node): each node's ancestors and itself
    slots: Tensor  # which of the flattened nodes are not padding
    targets: Tensor  # (sentence, node, token): the weight of each next token in the loss


class Grammar(nn.Module):
    def __init__(
        self,
        parts: Sequence[str],
        categories: Sequence[str],
        implicit: Sequence[str],
        max_width: int,
    ) -> None:
        """`implicit` names the terms that may be left unnamed, though never both in one path."""
        super().__init__()
        self.parts, self.categories, self.max_width = parts, categories, max_width
        self.symbols = (*SYMBOLS, *categories)
        self.first_word = len(self.symbols)
        self.n_terms = sum(part in TERMS for part in parts)
        # The symbols that may follow, by part and last token. All words share the last row.
        follows = torch.zeros(
            len(parts) + 1, self.first_word + 1, self.first_word, dtype=torch.bool
        )
        for i, part in enumerate(parts):
            if part in TERMS:
                follows[i, -1, END] = True
                follows[i, [ROOT, END], UNNAMED] = part in implicit
            elif part == "polarity":
                follows[i, :, FIRST_POLARITY:FIRST_CATEGORY] = True
            else:
                follows[i, :, FIRST_CATEGORY:] = True
        follows[-1, :, [TRUE, FALSE]] = True
        self.follows = nn.Buffer(follows, persistent=False)

    def path(self, triplet: WordTriplet) -> Path:
        tokens: list[int] = []
        for part in self.parts:
            value = getattr(triplet, part)
            if part == "polarity":
                tokens.append(FIRST_POLARITY + value)
            elif part == "category":
                tokens.append(FIRST_CATEGORY + self.categories.index(value))
            elif value == IMPLICIT:
                tokens.append(UNNAMED)
            else:
                tokens += [*range(self.first_word + value[0], self.first_word + value[1] + 1), END]
        return tuple(tokens)

    def triplet(self, path: Path, score: float) -> WordTriplet:
        terms, words, polarity, category = [], [], NO_POLARITY, None
        for token in path:
            if token >= self.first_word:
                words.append(token - self.first_word)
            elif token >= FIRST_CATEGORY:
                category = self.categories[token - FIRST_CATEGORY]
            elif token >= FIRST_POLARITY:
                polarity = token - FIRST_POLARITY
            else:
                terms.append((words[0], words[-1]) if words else IMPLICIT)
                words = []
        aspect, opinion = (*terms, IMPLICIT)[:2]
        return WordTriplet(aspect, opinion, polarity, score, category)

    def allowed(self, nodes: Nodes, words: Tensor) -> Tensor:
        """(sentence, node, token): what may come next. `words` is the mask (sentence, word)."""
        token, part, run = (x[..., None] for x in nodes)
        word = torch.arange(words.shape[1], device=words.device) + self.first_word
        fits = (run == 0) | ((word == token + 1) & (run < self.max_width))
        symbols = self.follows[nodes.part, nodes.token.clamp(max=self.first_word)]
        return torch.cat([symbols, fits & (part < self.n_terms) & words[:, None]], -1)

    def after(self, part: Tensor, run: Tensor, token: Tensor) -> Nodes:
        is_word = token >= self.first_word
        return Nodes(token, part + ~is_word, (run + 1) * is_word)

    def tree(self, batch: Sequence[dict[Path, float]], n_words: int) -> Tree:
        """Each sentence's paths, with the probability that each is true, as a tree to learn.

        The weights give the mean over true paths plus the mean over false ones. They hold the
        loss mask too: of a false path only the verdict counts, so that the model learns to refuse
        it, and not to write it.
        """
        prefixes = [
            list(dict.fromkeys([(), *(p[: i + 1] for p in paths for i in range(len(p)))]))
            for paths in batch
        ]
        grid = len(batch), max(map(len, prefixes))
        nodes = np.zeros((3, *grid), np.int64)
        visible = np.tile(np.eye(grid[1], dtype=bool), (len(batch), 1, 1))
        targets = np.zeros((*grid, self.first_word + n_words), np.float32)
        slots = [b * grid[1] + i for b, own in enumerate(prefixes) for i in range(len(own))]
        for b, paths in enumerate(batch):
            number = {prefix: i for i, prefix in enumerate(prefixes[b])}
            for i, prefix in enumerate(prefixes[b][1:], 1):
                parent = number[prefix[:-1]]
                nodes[:, b, i] = self.after(*nodes[1:, b, parent], np.int64(prefix[-1]))  # type: ignore[arg-type, call-arg]
                visible[b, i] |= visible[b, parent]
            true = sum(paths.values())
            n_true, n_false = max(1, true), max(1, len(paths) - true)
            for path, truth in paths.items():
                *before, last = np.flatnonzero(visible[b, number[path]])
                targets[b, before, path] += truth / n_true
                targets[b, last, [TRUE, FALSE]] = truth / n_true, (1 - truth) / n_false
        arrays = (nodes, visible, np.array(slots), targets)
        stacked, *rest = (torch.from_numpy(x).to(self.follows.device) for x in arrays)
        return Tree(Nodes(*stacked), *rest)
