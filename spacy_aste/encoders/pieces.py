"""Words to a transformer's pieces.

Each word is cut alone. So the pieces do not depend on how the text was spaced, an emoji cannot
swallow its neighbour, and the result can be cached.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from tokenizers import Tokenizer

from .base import SEPARATOR, START

MAX_PIECES = 500  # in a sentence, besides the special ones
MAX_WORD_PIECES = 12
MAX_WORD_CHARACTERS = 64
# A key of the transformer's config: SentencePiece puts no space piece before a Chinese character.
BARE_IDEOGRAPHS = "aste_bare_ideographs"
_CACHED_WORDS = 50_000
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")

Cut = list[list[int]]  # the piece ids of each word of a sentence


class Pieces:
    def __init__(self, tokenizer_json: str, config: dict[str, Any]) -> None:
        """`config` is the transformer's."""
        self._config = config
        self._room = min(MAX_PIECES, config.get("max_position_embeddings", 512) - 4)
        self.tokenizer_json = tokenizer_json
        self._tokenizer = tokenizer = Tokenizer.from_str(tokenizer_json)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a typed "[SEP]" is text
        probe = tokenizer.encode(" ?")
        text = [i for i, special in enumerate(probe.special_tokens_mask) if not special]
        self._opening, self._closing = probe.ids[: text[0]], probe.ids[text[-1] + 1 :]
        self._invisible = [probe.ids[text[-1]]]  # stands for a word that has no piece
        self._cache: dict[str, list[int]] = {}

    def __reduce__(self) -> tuple[type, tuple[str, dict[str, Any]]]:
        return Pieces, (self.tokenizer_json, self._config)

    def cut(self, words: Sequence[str]) -> Cut:
        known = self._cache.get
        cut = [known(word) or self._cut_word(word) for word in words]
        share = self._room // len(cut)
        if share < MAX_WORD_PIECES and sum(map(len, cut)) > self._room:
            return [pieces[: max(1, share)] for pieces in cut]
        return cut

    def count(self, words: Sequence[str]) -> int:
        return sum(map(len, self.cut(words)))

    def _cut_word(self, word: str) -> list[int]:
        if word in (START, SEPARATOR):
            return [] if word == START else self._closing or self._invisible
        plain = word[:MAX_WORD_CHARACTERS].translate(_PLAIN_QUOTES)
        ids = self._tokenizer.encode(" " + plain, add_special_tokens=False).ids
        if self._config.get(BARE_IDEOGRAPHS) and len(ids) == 2 and _is_ideograph(word):
            ids = ids[1:] if self._tokenizer.id_to_token(ids[0]) == "▁" else ids
        ids = ids[:MAX_WORD_PIECES] or self._invisible
        if len(self._cache) >= _CACHED_WORDS:
            self._cache.clear()
        if len(word) <= MAX_WORD_CHARACTERS:
            self._cache[word] = ids
        return ids

    def arrays(self, batch: Sequence[Cut]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Piece ids and each piece's word, both (sentence, piece), and the sentences' lengths.

        A special piece has the word -1 unless START asks for it, and padding has -2.
        """
        ids = [[*self._opening, *chain.from_iterable(cut), *self._closing] for cut in batch]
        owners = [
            [-1 if cut[0] else 0] * len(self._opening)
            + [i for i, word in enumerate(cut) for _ in word]
            + [-1] * len(self._closing)
            for cut in batch
        ]
        longest = max(map(len, ids))
        return (
            np.array([row + row[-1:] * (longest - len(row)) for row in ids], dtype=np.int64),
            np.array([row + [-2] * (longest - len(row)) for row in owners], dtype=np.int64),
            np.array([len(cut) for cut in batch], dtype=np.int64),
        )


def _is_ideograph(word: str) -> bool:
    return len(word) == 1 and east_asian_width(word) in "WF"
