"""Any spaCy tok2vec layer as the encoder."""

from collections.abc import Sequence
from contextvars import copy_context

import torch
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, torch2xp, xp2torch
from torch import Tensor

from .base import Encoder, Files, Words


class Tok2VecEncoder(Encoder):
    kind = "tok2vec"

    def __init__(self, layer: Model, vocab: Vocab) -> None:
        super().__init__()
        if any("listener" in node.name for node in layer.walk()):
            raise ValueError(
                "The aste encoder cannot be a listener, because it reads sentences and a shared "
                "component reads whole Docs. Put the tok2vec or transformer layer itself here."
            )
        self.layer = layer
        self.vocab = vocab

    @classmethod
    def from_scratch(cls, layer: Model, vocab: Vocab) -> "Tok2VecEncoder":
        encoder = cls(layer, vocab)
        sample = [Doc(vocab, words=["good", "food"])]
        encoder.width = layer.initialize(X=sample).predict(sample)[0].shape[1]
        return encoder

    @classmethod
    def from_files(cls, files: Files, layer: Model, vocab: Vocab, width: int) -> "Tok2VecEncoder":
        encoder = cls(layer.from_bytes(files["tok2vec.bin"]), vocab)
        encoder.width = width
        return encoder

    def to_files(self) -> Files:
        return {"tok2vec.bin": self.layer.to_bytes()}

    def forward(self, batch: Sequence[Words]) -> Tensor:
        docs = [Doc(self.vocab, words=list(words)) for words in batch]
        with torch.autocast(self.device.type, enabled=False):  # Thinc needs float32
            vectors, backprop = self.layer(docs, is_train=self.training)
        rows = [xp2torch(own, device=self.device) for own in vectors]
        words = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        if self.training:

            def pass_to_thinc(gradient: Tensor) -> None:
                rows = zip(gradient, docs, strict=True)
                backprop([torch2xp(row[: len(doc)].contiguous()) for row, doc in rows])

            # On a GPU, torch calls hooks from a thread of its own, in which Thinc would forget the
            # device and give CuPy memory of the CPU.
            context = copy_context()
            words.requires_grad_().register_hook(lambda slope: context.run(pass_to_thinc, slope))
        return words

    def finish_update(self, optimizer: Optimizer) -> None:
        self.layer.finish_update(optimizer)
