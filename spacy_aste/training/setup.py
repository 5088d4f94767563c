"""From a command's options to the config, the starting model and the device."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import spacy
import torch
from spacy.cli._util import parse_config_overrides
from spacy.language import Language
from thinc.api import Config

from ..components import PIPES
from ..errors import InputError
from ..loading import aste_pipe, blank_pipeline, load_pipeline

CONFIGS = Path(str(files("spacy_aste_configs")))


def load_config(name: str, overrides: Mapping[str, Any]) -> Config:
    """A config by its path, or by the name of one that ships with the package."""
    path = Path(name) if Path(name).is_file() else CONFIGS / f"{name.removesuffix('.cfg')}.cfg"
    if not path.is_file():
        names = ", ".join(sorted(path.stem for path in CONFIGS.glob("*.cfg")))
        raise InputError(f"There is no config {name!r}. Give a path, or one of: {names}.")
    with _naming_config(name):
        return spacy.util.load_config(path, overrides=dict(overrides))


@contextmanager
def _naming_config(name: str) -> Iterator[None]:
    try:
        yield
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
        own = component_name(load_config(name or "finetune", {}))
        overrides[f"components.{own}.model.encoder.name"] = encoder
    if lang := start.lang if start else lang:
        overrides["nlp.lang"] = lang
        overrides.setdefault("nlp.tokenizer", blank_pipeline(lang).config["nlp"]["tokenizer"])
    if start and not name:
        return finetune_config(start, overrides), start
    config = load_config(name or "finetune", overrides)
    if start and (asked := component(config)["factory"]) != aste_pipe(start).factory:
        raise InputError(
            f"The config {name} trains an {asked}, and the starting model is an "
            f"{aste_pipe(start).factory}. Leave out --config to fine-tune it."
        )
    return config, start


def finetune_config(start: Language, overrides: Mapping[str, Any]) -> Config:
    """The config `finetune`, for the kind of component that `start` has."""
    config, factory = load_config("finetune", {}), aste_pipe(start).factory
    if factory != "aste":
        config["components"] = {factory: {"factory": factory, "model": component(config)["model"]}}
        config["nlp"]["pipeline"] = [factory]
    with _naming_config("finetune"):
        return spacy.util.load_config_from_str(config.to_str(interpolate=False), dict(overrides))


def component_name(config: Config) -> str:
    """The name of the config's first component of this package."""
    for name in config.get("nlp", {}).get("pipeline", ()):
        if config.get("components", {}).get(name, {}).get("factory") in PIPES:
            return str(name)
    raise InputError(f"The config has no component of these factories: {', '.join(PIPES)}.")


def component(config: Config) -> Any:
    return config["components"][component_name(config)]


def choose_device() -> int:
    """Use a GPU if one is usable, and say which it is. The result is spaCy's GPU id."""
    on_gpu = torch.cuda.is_available() and spacy.prefer_gpu()  # type: ignore[attr-defined]
    if torch.cuda.is_available() and not on_gpu:
        print("There is a GPU, but spaCy needs CuPy to use it")
    print("Using the GPU" if on_gpu else "Using the CPU: no usable GPU was found")
    return 0 if on_gpu else -1
