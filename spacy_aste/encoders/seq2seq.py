"""The encoder half of a T5 model. A head that generates takes the decoder half."""

from typing import Any, Self

import torch
from torch import Tensor
from transformers import AutoConfig, AutoTokenizer, T5Config, T5Model
from transformers.models.t5.modeling_t5 import T5Stack

from ..errors import InputError
from .transformer import TransformerEncoder


class T5Reader(T5Stack):
    """Gives each piece's state, followed by its embedding, which is what a decoder writes in."""

    def __init__(self, config: T5Config) -> None:
        config.is_decoder = config.is_encoder_decoder = config.use_cache = False
        config._attn_implementation = "eager"
        super().__init__(config)
        self.width = 2 * config.d_model

    def forward(
        self, ids: Tensor | None = None, inputs_embeds: Tensor | None = None, **options: Any
    ) -> tuple[Tensor]:
        embedded = self.embed_tokens(ids) if inputs_embeds is None else inputs_embeds
        states = super().forward(inputs_embeds=embedded, **options)[0]
        return (torch.cat([states, embedded], -1),)


class Seq2SeqEncoder(TransformerEncoder):
    """An encoder that knows where its decoder is. It is saved like any other transformer."""

    source: str

    @classmethod
    def from_name(cls, name: str) -> Self:
        config = AutoConfig.from_pretrained(name)
        if not isinstance(config, T5Config):
            raise InputError(
                f"spacy_aste.Seq2Seq.v1 takes a T5 model, such as google-t5/t5-small, and {name} "
                f"is a {config.model_type}."
            )
        reader = T5Reader(config)
        reader.load_state_dict(T5Model.from_pretrained(name).encoder.state_dict())
        encoder = cls(reader, AutoTokenizer.from_pretrained(name).backend_tokenizer.to_str())
        encoder.source = name
        return encoder.eval()

    def pretrained_decoder(self) -> Any:
        return T5Model.from_pretrained(self.source).decoder
