"""A forward and a backward LSTM that guess each word of a sentence without seeing it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoders.base import Words

_EDGE, _UNKNOWN, _FIRST_WORD = range(3)  # ids; padding is _EDGE too
_BATCH = 32  # sentences
_RATE = 0.01
_DROPOUT = 0.3


def vocabulary_of(sentences: Iterable[Words], size: int) -> tuple[str, ...]:
    """The commonest words in lower case. Those seen once are left out, to stand for new ones."""
    counts = Counter(map(str.lower, chain.from_iterable(sentences))).most_common(size)
    return tuple(word for word, n in counts if n > 1) or tuple(word for word, _ in counts)


class LanguageModel(nn.Module):
    """It is frozen except in `fit`. Both directions read and score words with one embedding."""

    def __init__(self, vocabulary: Sequence[str], width: int) -> None:
        super().__init__()
        self._ids = {word: i for i, word in enumerate(vocabulary, _FIRST_WORD)}
        size = _FIRST_WORD + len(vocabulary)
        self.embedding = nn.Parameter(torch.randn(size, width) / width**0.5)
        self.bias = nn.Parameter(torch.zeros(size))
        self.directions = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.requires_grad_(False)

    def forward(self, batch: Sequence[Words], k: int) -> tuple[Tensor, Tensor]:
        """The likeliest k words' places in the vocabulary, and their shares of the probability.

        Both are (direction, sentence, word, k).
        """
        with torch.autocast(self.bias.device.type, enabled=False):
            states = self._states(self._numbered(batch), 0.0)
            logits = F.linear(states, self.embedding[_FIRST_WORD:], self.bias[_FIRST_WORD:])
            best, places = logits.topk(min(k, len(self._ids)))
            return places, best.softmax(-1)

    def fit(self, sentences: Sequence[Words], vectors: Tensor, epochs: int) -> None:
        """Learn from the sentences. The embedding starts from `vectors` (vocabulary, width)."""
        self.embedding[_FIRST_WORD:] = F.normalize(vectors)
        ranked = sorted(sentences, key=len)
        batches = [self._numbered(ranked[i : i + _BATCH]) for i in range(0, len(ranked), _BATCH)]
        counts = torch.cat([ids.flatten() for ids in batches]).bincount(minlength=len(self.bias))
        counts[_EDGE] = 0
        self.bias.copy_((counts + 1).log())
        order = [i for _ in range(epochs) for i in torch.randperm(len(batches)).tolist()]
        self.requires_grad_(True).train()
        adam = torch.optim.AdamW(self.parameters(), _RATE, fused=True)
        decay = torch.optim.lr_scheduler.LinearLR(adam, 1.0, 0.0, len(order))
        with torch.enable_grad():
            for i in order:
                self._loss(batches[i], _DROPOUT).backward()
                nn.utils.clip_grad_norm_(self.parameters(), 1.0)
                adam.step()
                adam.zero_grad()
                decay.step()
        self.requires_grad_(False).eval()

    def _loss(self, ids: Tensor, dropout: float) -> Tensor:
        states = F.dropout(self._states(ids, dropout), dropout)
        logits = F.linear(states.flatten(0, 2), self.embedding, self.bias)
        return F.cross_entropy(logits, ids.flatten().repeat(2), ignore_index=_EDGE)

    def _numbered(self, batch: Sequence[Words]) -> Tensor:
        """(sentence, word)"""
        longest = max(map(len, batch))
        rows = [
            [self._ids.get(word.lower(), _UNKNOWN) for word in words]
            + [_EDGE] * (longest - len(words))
            for words in batch
        ]
        return torch.tensor(rows, device=self.bias.device)

    def _states(self, ids: Tensor, dropout: float) -> Tensor:
        """(direction, sentence, word, width): what precedes each word, and what follows it."""
        position = torch.arange(ids.shape[1], device=ids.device)
        # Reverses each sentence within its own length, so that no padding is read before a word.
        mirror = ((ids != _EDGE).sum(1, keepdim=True) - 1 - position) % ids.shape[1]
        both = torch.stack([ids, ids.gather(1, mirror)])
        previous = F.embedding(F.pad(both[..., :-1], (1, 0), value=_EDGE), self.embedding)
        inputs = F.dropout(previous * previous.shape[-1] ** 0.5, dropout)
        ahead, back = (lstm(x)[0] for lstm, x in zip(self.directions, inputs, strict=True))
        return torch.stack([ahead, back.gather(1, mirror[..., None].expand_as(back))])
