"""The two int8 forms: a head fused with its encoder, and an encoder alone."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..encoders.base import Encoder, Files, Words
from ..encoders.transformer import TransformerEncoder
from ..heads.base import Decoded, FusedHead, Passage
from .int8_graph import Int8Graph
from .torch_network import TorchNetwork


class Int8Network:
    kind = "int8"
    is_int8 = True

    def __init__(self, files: Files, head: FusedHead) -> None:
        """`head` only decodes: its weights are in the graph."""
        self.head = head
        self.graph = Int8Graph(files)

    def to_files(self) -> Files:
        return dict(self.graph.files)

    def size(self, words: Words) -> int:
        return self.graph.pieces.count(words)

    def start(
        self, passages: Sequence[Passage], threshold: float, threads: int | None
    ) -> Callable[[], list[Decoded]]:
        """Start predicting, and return a function that waits for the result."""
        results = self.graph.start([passage.words for passage in passages], threads)

        def finish() -> list[Decoded]:
            decoded: dict[int, Decoded] = {}
            for batch, outputs in results:
                decoded.update(zip(batch, self.head.decode(outputs, threshold), strict=True))
            return [decoded[i] for i in range(len(passages))]

        return finish

    def to_torch(self) -> TorchNetwork:
        """The same network in float32, to train on."""
        weights = self.graph.weights()
        head = type(self.head)(self.head.width, self.head.settings)
        head.load_state_dict(weights["head"])
        encoder = TransformerEncoder.from_files(self.graph.files, weights["transformer"])
        return TorchNetwork(encoder, head)


class Int8Encoder(Encoder):
    kind = "int8 encoder"
    is_int8 = True

    def __init__(self, files: Files, width: int) -> None:
        super().__init__()
        self.graph = Int8Graph(files)
        self.width = width

    def forward(self, batch: Sequence[Words]) -> Tensor:
        words = torch.zeros(len(batch), max(map(len, batch)), self.width)
        for numbers, (vectors,) in self.graph.start(batch, torch.get_num_threads()):
            words[numbers, : vectors.shape[1]] = torch.from_numpy(vectors)
        return words.to(self.device)

    def size(self, words: Words) -> int:
        return self.graph.pieces.count(words)

    def to_files(self) -> Files:
        return dict(self.graph.files)

    def in_float(self) -> Encoder:
        return TransformerEncoder.from_files(self.graph.files, self.graph.weights()["transformer"])
