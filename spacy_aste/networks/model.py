"""The component's model: what a config describes, and the weights once there are any.

The saved files describe the network in full, so loading them never depends on a default.
"""

import dataclasses
import json
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.torch
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from ..encoders.base import Encoder, Files
from ..encoders.tok2vec import Tok2VecEncoder
from ..encoders.transformer import TransformerEncoder
from ..heads import head_for, head_settings, head_type
from ..heads.base import FusedHead, Head, Lesson
from ..heads.span import SpanHead
from .calibration import Calibration
from .torch_network import TorchNetwork
from .trainer import Trainer, TrainerSettings

if TYPE_CHECKING:
    from .int8_network import Int8Network

FORMAT = 1
MANIFEST = "network.json"
_LOADING = threading.Lock()


def read_files(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


class AsteModel:
    def __init__(
        self,
        training: TrainerSettings,
        *,
        encoder: Model | None = None,
        head: Any = None,
        folder: Path | None = None,
    ) -> None:
        """Describe a model by its `encoder` layer and `head` settings, or by a saved `folder`."""
        self.training = training
        self.folder = folder
        self.vocab: Vocab  # set by the component
        self.calibration = Calibration()
        self.common_aspects: list[str] = []  # in the training data; the others count as rare
        self._encoder = encoder
        self._head = head
        self._network: TorchNetwork | Int8Network | None = None
        self._trainer: Trainer | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_trainer": None}

    @property
    def has_weights(self) -> bool:
        return self._network is not None or self.folder is not None

    @property
    def head_type(self) -> type[Head]:
        """Of the head that `initialize` makes."""
        return head_for(self._head)

    @property
    def parser(self) -> str | None:
        return self.network.head.parser if self.has_weights else getattr(self._head, "parser", None)

    @property
    def network(self) -> "TorchNetwork | Int8Network":
        with _LOADING:
            if self._network is None and self.folder is not None:
                self.from_files(read_files(self.folder))
        if self._network is None:
            raise ValueError(
                "This component has no weights yet. Train it with `spacy-aste train`, or "
                "call nlp.initialize() and nlp.update(), or load a trained pipeline."
            )
        return self._network

    @network.setter
    def network(self, network: "TorchNetwork | Int8Network") -> None:
        self._network, self._trainer = network, None

    def in_torch(self) -> TorchNetwork:
        """The network, with int8 weights loaded back into torch first."""
        network = self.network.to_torch()
        if network is not self._network:
            self.network = network
        return network

    @property
    def trainer(self) -> Trainer:
        if self._trainer is None:
            self._trainer = Trainer(self.in_torch(), self.training)
        return self._trainer

    def step(self, optimizer: Optimizer) -> None:
        if self._trainer is not None:  # else nothing was learned, and int8 weights stay as they are
            self._trainer.step(optimizer)

    def initialize(self, weights: Path | None, lessons: Callable[[], list[Lesson]]) -> None:
        """Start from saved weights, or else from the pretrained encoder with a new head."""
        if folder := weights or self.folder:
            self.from_files(read_files(folder))
            if getattr(self._head, "implicit", False) and isinstance(self.network.head, SpanHead):
                network = self.in_torch()
                assert isinstance(network.head, SpanHead)
                self.network = TorchNetwork(network.encoder, network.head.with_implicit())
            return
        assert self._encoder is not None
        encoder: Encoder
        if "has_transformer" in self._encoder.attrs:
            encoder = TransformerEncoder.from_pretrained(self._encoder)
        elif "seq2seq" in self._encoder.attrs:
            from ..encoders.seq2seq import Seq2SeqEncoder  # T5's code is slow to import

            encoder = Seq2SeqEncoder.from_name(self._encoder.attrs["seq2seq"])
        else:
            encoder = Tok2VecEncoder.from_scratch(self._encoder, self.vocab)
        self._network, self.common_aspects = None, []
        self.network = TorchNetwork(encoder, self.head_type.start(encoder, self._head, lessons))
        self.calibration = Calibration()

    def to_files(self) -> Files:
        if not self.has_weights:
            return {MANIFEST: json.dumps({"format": FORMAT}).encode()}
        network = self.network
        manifest = {
            "format": FORMAT,
            "encoder": network.kind,
            "width": network.head.width,
            "head": network.head.kind,
            "settings": dataclasses.asdict(network.head.settings),
            "calibration": dataclasses.asdict(self.calibration),
            "common_aspects": self.common_aspects,
        }
        files = network.to_files()
        manifest["crc32"] = {name: zlib.crc32(content) for name, content in files.items()}
        return {MANIFEST: json.dumps(manifest, indent=2).encode(), **files}

    def from_files(self, files: Files) -> None:
        try:
            self._load(files)
        except Exception as error:  # each library has its own error for a damaged file
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"The saved aste model cannot be read: {cause}") from error

    def _load(self, files: Files) -> None:
        manifest = json.loads(files[MANIFEST])
        if manifest["format"] > FORMAT:
            raise ValueError("it was saved by a newer spacy-aste. Upgrade to load it.")
        for name, checksum in manifest.get("crc32", {}).items():
            if zlib.crc32(files[name]) != checksum:
                raise ValueError(f"{name} is damaged: it has changed since it was saved.")
        if "encoder" not in manifest:
            return
        kind, width, method = manifest["encoder"], manifest["width"], manifest["head"]
        head = head_type(method)(width, head_settings(method, manifest["settings"]))
        self.common_aspects = manifest.get("common_aspects", [])
        self.calibration = Calibration(**manifest["calibration"])
        if kind == "int8":
            from .int8_network import Int8Network

            assert isinstance(head, FusedHead)
            self.network = Int8Network(files, head)
            return
        encoder: Encoder
        if kind == TransformerEncoder.kind:
            encoder = TransformerEncoder.from_files(files)
        elif kind == "int8 encoder":
            from .int8_network import Int8Encoder

            encoder = Int8Encoder(files, width)
        elif self._encoder is None:
            raise ValueError("its tok2vec encoder needs the config that it was trained with.")
        else:
            encoder = Tok2VecEncoder.from_files(files, self._encoder, self.vocab, width)
        head.load_state_dict(safetensors.torch.load(files["head.safetensors"]))
        self.network = TorchNetwork(encoder, head)
