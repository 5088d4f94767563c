"""An encoder and a head in torch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from multiprocessing import parent_process

import safetensors.torch
import torch
from thinc.api import get_torch_default_device
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..encoders.base import Encoder, Files, Words
from ..hardware import has_bfloat16, torch_threads
from ..heads.base import Decoded, Head, Passage

BATCH_POSITIONS = 1024
# Not cuDNN's, which makes a plan for each shape of batch, and few batches share a shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class TorchNetwork(nn.Module):
    def __init__(self, encoder: Encoder, head: Head) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.kind = encoder.kind
        self.is_int8 = encoder.is_int8
        self.rough = False  # predict in bfloat16: faster, but scores then vary with the batch
        self.to(get_torch_default_device()).eval()

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    @contextmanager
    def precision(self, low: bool) -> Iterator[None]:
        device = self.device
        with (
            torch.autocast(device.type, torch.bfloat16, low and has_bfloat16(device)),
            sdpa_kernel(_ATTENTION) if device.type == "cuda" else nullcontext(),
        ):
            yield

    def size(self, words: Words) -> int:
        return self.encoder.size(words)

    def to_torch(self) -> "TorchNetwork":
        """The same network in float32, to train on."""
        return TorchNetwork(self.encoder.in_float(), self.head) if self.is_int8 else self

    def start(
        self, passages: Sequence[Passage], threshold: float, threads: int | None
    ) -> Callable[[], list[Decoded]]:
        """Predict. The result is a function, as other networks go on working in the background."""
        decoded: dict[int, Decoded] = {}
        # OpenMP's threads do not survive a fork: a worker process that asks for them hangs.
        threads = 1 if parent_process() else threads
        with torch_threads(threads), torch.no_grad(), self.precision(self.rough):
            for batch in self._batches(passages):
                found = self.head.predict(self.encoder, [passages[i] for i in batch], threshold)
                decoded.update(zip(batch, found, strict=True))
        return lambda: [decoded[i] for i in range(len(passages))]

    def _batches(self, passages: Sequence[Passage]) -> Iterator[list[int]]:
        """Group sentences of similar length."""
        room = BATCH_POSITIONS * (1 if self.device.type == "cpu" else 16)
        batch: list[int] = []
        for size, i in sorted((self.size(p.words), i) for i, p in enumerate(passages)):
            if batch and size * (len(batch) + 1) > room:
                yield batch
                batch = []
            batch.append(i)
        if batch:
            yield batch

    def to_files(self) -> Files:
        head = safetensors.torch.save(self.head.state_dict())
        return {**self.encoder.to_files(), "head.safetensors": head}
