"""A quantised graph in ONNX Runtime, which reads sentences.

Each run takes sentences of one length on one thread, and the runs go side by side. So nothing is
padded, and a sentence's result is the same in any batch and with any number of threads.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch
from spacy.util import minibatch

from ..encoders.base import Files, Words
from ..encoders.pieces import Pieces
from ..hardware import usable_threads
from .int8_layers import float_weights

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime  # noqa: E402

GRAPH = "network.onnx"
INPUTS = ("ids", "owners", "lengths")
RUN_PIECES = 256  # in one run: enough for fast products, and few enough to stay in the cache


def open_session(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it keeps a plan for every shape of input
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # slower than its parts
    )


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked one would have no threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="aste")


class Int8Graph:
    def __init__(self, files: Files) -> None:
        self.files = {name: files[name] for name in (GRAPH, "tokenizer.json", "transformer.json")}
        self.pieces = Pieces(
            files["tokenizer.json"].decode(), json.loads(files["transformer.json"])
        )
        self._session = open_session(files[GRAPH])

    def __reduce__(self) -> tuple[type, tuple[Files]]:
        return Int8Graph, (self.files,)

    def batches(self, sentences: Sequence[Words]) -> list[tuple[list[int], dict[str, np.ndarray]]]:
        """The runs' sentence numbers and inputs, longest first."""
        cuts = [self.pieces.cut(words) for words in sentences]
        by_size = defaultdict(list)
        for i, cut in enumerate(cuts):
            by_size[sum(map(len, cut))].append(i)
        return [
            (batch, dict(zip(INPUTS, self.pieces.arrays([cuts[i] for i in batch]), strict=True)))
            for size in sorted(by_size, reverse=True)
            for batch in minibatch(by_size[size], max(1, RUN_PIECES // size))
        ]

    def start(
        self, sentences: Sequence[Words], threads: int | None
    ) -> Iterator[tuple[list[int], list[np.ndarray]]]:
        """Start the runs. The iterator waits for each one's sentence numbers and outputs."""
        batches = self.batches(sentences)
        threads = usable_threads(threads) if len(batches) > 1 else 1
        each = map if threads == 1 else _pool(threads, os.getpid()).map
        return each(lambda batch: (batch[0], self._session.run(None, batch[1])), batches)

    def weights(self) -> dict[str, dict[str, torch.Tensor]]:
        """The float32 weights of each part: "transformer", and "head" if it is in the graph."""
        import onnx

        graph = onnx.load_from_string(self.files[GRAPH]).graph
        stored = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
        for node in graph.node:  # the exporter stores equal tensors once
            if node.op_type == "Identity" and node.input[0] in stored:
                stored[node.output[0]] = stored[node.input[0]]
        weights: dict[str, dict[str, torch.Tensor]] = {}
        for name, value in float_weights(stored).items():
            part, _, key = name.partition(".")
            weights.setdefault(part, {})[key] = value
        return weights
