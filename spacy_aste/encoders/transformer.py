"""A spacy-transformers model as the encoder. A word's vector is the mean of its pieces.

spacy-transformers loads the model; its torch module is then called directly. That reads each
sentence on its own, pads little, and keeps nothing on the Doc.
"""

import copy
import json
from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel

from .base import Encoder, Files, Words
from .pieces import BARE_IDEOGRAPHS, Pieces


class TransformerEncoder(Encoder):
    kind = "transformer"

    def __init__(self, transformer: Any, tokenizer_json: str) -> None:
        super().__init__()
        if getattr(transformer, "pooler", None) is not None:
            transformer.pooler = None
        self.transformer = transformer
        self.pieces = Pieces(tokenizer_json, transformer.config.to_dict())
        self.width = getattr(transformer, "width", transformer.config.hidden_size)
        # In training: each call's piece embeddings, and the shifts to add in the next calls.
        self.embedded: list[Tensor] = []
        self.shifts: list[Tensor] = []

    @classmethod
    def from_pretrained(cls, model: Any) -> "TransformerEncoder":
        model.initialize()
        tokenizer = model.tokenizer.backend_tokenizer.to_str()
        setattr(model.transformer.config, BARE_IDEOGRAPHS, True)
        # A copy, because the loaded weights are mapped from their file, and not aligned.
        return cls(copy.deepcopy(model.transformer).float(), tokenizer)

    @classmethod
    def from_files(
        cls, files: Files, weights: dict[str, Tensor] | None = None
    ) -> "TransformerEncoder":
        config = AutoConfig.for_model(**json.loads(files["transformer.json"]))
        encoder = cls(_untrained(config).float(), files["tokenizer.json"].decode())
        weights = weights or safetensors.torch.load(files["transformer.safetensors"])
        own = encoder.transformer.state_dict()
        encoder.transformer.load_state_dict({name: weights[name] for name in own})
        return encoder

    def description(self) -> Files:
        """All but the weights."""
        config = self.transformer.config.to_dict()
        config.pop("_name_or_path", None)
        return {
            "transformer.json": json.dumps(config).encode(),
            "tokenizer.json": self.pieces.tokenizer_json.encode(),
        }

    def to_files(self) -> Files:
        weights = safetensors.torch.save(self.transformer.state_dict())
        return {**self.description(), "transformer.safetensors": weights}

    def size(self, words: Words) -> int:
        return self.pieces.count(words)

    def forward(self, batch: Sequence[Words]) -> Tensor:
        arrays = self.pieces.arrays([self.pieces.cut(words) for words in batch])
        ids, owners, lengths = (torch.from_numpy(a).to(self.transformer.device) for a in arrays)
        embedded = self.transformer.get_input_embeddings()(ids)
        if self.training:
            self.embedded.append(embedded.requires_grad_())
            embedded.retain_grad()
            if self.shifts:
                embedded = embedded + self.shifts.pop(0)
        hidden = self.transformer(inputs_embeds=embedded, attention_mask=owners != -2)[0]
        return pool_pieces(hidden, owners, lengths)


def _untrained(config: Any) -> Any:
    if config.model_type == "t5":
        from .seq2seq import T5Reader  # which needs this module

        return T5Reader(config)
    return AutoModel.from_config(config)


def pool_pieces(hidden: Tensor, owners: Tensor, lengths: Tensor) -> Tensor:
    """Average (sentence, piece, width) to (sentence, word, width)."""
    word = torch.arange(lengths.max(), device=hidden.device)  # type: ignore[call-overload]
    belongs = (owners[:, None, :] == word[:, None]).to(hidden.dtype)
    return (belongs / belongs.sum(-1, keepdim=True).clamp(min=1)) @ hidden
