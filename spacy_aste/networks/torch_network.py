"""An encoder and a head in torch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import parent_process

import safetensors.torch
import torch
from thinc.api import get_torch_default_device
from torch import nn

from ..encoders.base import Encoder, Files, Words
from ..hardware import has_bfloat16, torch_threads
from ..heads.base import Decoded, Head

BATCH_POSITIONS = 1024


class TorchNetwork(nn.Module):
    def __init__(self, encoder: Encoder, head: Head) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.kind = encoder.kind
        self.rough = False  # predict in bfloat16: faster, but scores then vary with the batch
        self.to(get_torch_default_device()).eval()

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    @contextmanager
    def precision(self, low: bool) -> Iterator[None]:
        with torch.autocast(self.device.type, torch.bfloat16, low and has_bfloat16(self.device)):
            yield

    def size(self, words: Words) -> int:
        return self.encoder.size(words)

    def inputs(self, batch: Sequence[Words]) -> tuple[torch.Tensor, torch.Tensor]:
        """What the head reads: word vectors and lengths."""
        lengths = torch.tensor([len(words) for words in batch], device=self.device)
        return self.encoder(batch), lengths

    def start(
        self, sentences: Sequence[Words], threshold: float, threads: int | None
    ) -> Callable[[], list[Decoded]]:
        """Predict. The result is a function, as other networks go on working in the background."""
        decoded: dict[int, Decoded] = {}
        # OpenMP's threads do not survive a fork: a worker process that asks for them hangs.
        threads = 1 if parent_process() else threads
        with torch_threads(threads), torch.no_grad(), self.precision(self.rough):
            for batch in self._batches(sentences):
                outputs = self.head(*self.inputs([sentences[i] for i in batch]))
                arrays = [output.cpu().numpy() for output in outputs]
                decoded.update(zip(batch, self.head.decode(arrays, threshold), strict=True))
        return lambda: [decoded[i] for i in range(len(sentences))]

    def _batches(self, sentences: Sequence[Words]) -> Iterator[list[int]]:
        """Group sentences of similar length."""
        room = BATCH_POSITIONS * (1 if self.device.type == "cpu" else 16)
        batch: list[int] = []
        for size, i in sorted((self.encoder.size(words), i) for i, words in enumerate(sentences)):
            if batch and size * (len(batch) + 1) > room:
                yield batch
                batch = []
            batch.append(i)
        if batch:
            yield batch

    def to_files(self) -> Files:
        head = safetensors.torch.save(self.head.state_dict())
        return {**self.encoder.to_files(), "head.safetensors": head}
