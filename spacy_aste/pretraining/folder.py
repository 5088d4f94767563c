"""The encoder's folder: reading the starting one, and writing the result."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spacy_transformers.layers import TransformerModel
from spacy_transformers.span_getters import get_doc_spans
from transformers import AutoConfig

from ..encoders.transformer import TransformerEncoder
from ..errors import InputError

RECORD = "pretraining.json"  # how the encoder was made, and which files are its own


class Checkpoint:
    """A Hugging Face encoder, loaded as `train` loads it."""

    def __init__(self, name: str) -> None:
        source = TransformerModel(name, get_doc_spans)
        try:
            if not (generates := AutoConfig.from_pretrained(name).is_encoder_decoder):
                self.encoder = TransformerEncoder.from_pretrained(source)
        except (OSError, ValueError) as error:
            raise InputError(f"The encoder {name} cannot be loaded: {error}") from None
        if generates or source.tokenizer.cls_token is None:
            raise InputError(
                f"pretrain needs an encoder with a [CLS] piece, such as BERT, and {name} has none. "
                "So it cannot make the T5 model that the config seq2path needs."
            )
        self._tokenizer = source.tokenizer
        self._pooler = getattr(source.transformer, "pooler", None)

    def save(self, folder: Path, record: Mapping[str, Any]) -> None:
        transformer = self.encoder.transformer
        if self._pooler is not None:  # never trained, but loading warns if it is missing
            transformer.pooler = self._pooler
        transformer.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        files = sorted([RECORD, *(path.name for path in folder.iterdir())])
        text = json.dumps({**record, "files": files}, indent=2)
        (folder / RECORD).write_text(text, encoding="utf-8")
        for weights in folder.glob("*.safetensors"):  # written for their owner's eyes only
            shutil.copymode(folder / RECORD, weights)


def refuse_other_files(folder: Path) -> None:
    """Raise unless `folder` is new, empty, or holds only an earlier result."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    try:
        own = set(json.loads((folder / RECORD).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if other := sorted(path for path in folder.iterdir() if path.name not in own):
        raise InputError(f"{other[0]} was not written by pretrain. Name another folder.")
