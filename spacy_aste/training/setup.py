"""From a command's options to the config, the starting model and the device."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import spacy
import torch
from spacy.cli._util import parse_config_overrides
from spacy.language import Language
from thinc.api import Config

from ..errors import InputError
from ..loading import blank_pipeline, load_pipeline

CONFIGS = Path(str(files("spacy_aste_configs")))


def load_config(name: str, overrides: Mapping[str, Any]) -> Config:
    """A config by its path, or by the name of one that ships with the package."""
    path = Path(name) if Path(name).is_file() else CONFIGS / f"{name.removesuffix('.cfg')}.cfg"
    if not path.is_file():
        names = ", ".join(sorted(path.stem for path in CONFIGS.glob("*.cfg")))
        raise InputError(f"There is no config {name!r}. Give a path, or one of: {names}.")
    try:
        return spacy.util.load_config(path, overrides=dict(overrides))
    except ValueError as error:
        raise InputError(f"The config {name} cannot be used: {str(error).strip()}") from None


def prepare(
    name: str | None,
    start_from: str | None,
    lang: str | None,
    encoder: str | None,
    settings: Sequence[str],
) -> tuple[Config, Language | None]:
    """The config to train by, and the trained pipeline to start from, if any."""
    if bad := [
        setting
        for setting in settings
        if "." not in setting.partition("=")[0] or "=" not in setting
    ]:
        raise InputError(f"--set takes SECTION.KEY=VALUE, not {bad[0]!r}.")
    overrides = parse_config_overrides([f"--{setting}" for setting in settings], env_var=None)
    start = load_pipeline(start_from) if start_from or not name else None
    if start and encoder:
        raise InputError("--encoder needs --config and no --from: a trained model keeps its own.")
    if start and lang not in (None, start.lang):
        raise InputError(
            f"The starting model's language is {start.lang!r}. To train one for {lang!r}, give "
            "--config span_small and --encoder with a Hugging Face encoder for the language."
        )
    if encoder:
        overrides["components.aste.model.encoder.name"] = encoder
    if lang := start.lang if start else lang:
        overrides["nlp.lang"] = lang
        overrides.setdefault("nlp.tokenizer", blank_pipeline(lang).config["nlp"]["tokenizer"])
    return load_config(name or "finetune", overrides), start


def choose_device() -> int:
    """Use a GPU if one is usable, and say which it is. The result is spaCy's GPU id."""
    on_gpu = torch.cuda.is_available() and spacy.prefer_gpu()  # type: ignore[attr-defined]
    if torch.cuda.is_available() and not on_gpu:
        print("There is a GPU, but spaCy needs CuPy to use it")
    print("Using the GPU" if on_gpu else "Using the CPU: no usable GPU was found")
    return 0 if on_gpu else -1
