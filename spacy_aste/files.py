"""Writing results so that a failure leaves nothing half-written and no input is lost."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if writing `output` would replace one of `inputs`, or a folder that holds one."""
    if not output.exists():
        return
    for source in inputs:
        if source.exists() and any(map(output.samefile, (source, *source.resolve().parents))):
            raise InputError(f"Writing {output} would overwrite the input {source}.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It takes the place of `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f".{path.name}.", path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        if draft.is_file():
            with draft.open("r+b") as file:  # some file systems tell of a full disk only now
                os.fsync(file.fileno())
        elif draft.is_dir() and path.is_dir():  # moved aside whole, as deleting takes a while
            path.replace(Path(scratch, f"old-{path.name}"))
        draft.replace(path)


def refuse_training_over(output: Path, data: Iterable[Path], models: Iterable[str]) -> None:
    """Raise if training into the folder `output` would replace its own data or starting model."""
    inputs = [*data, *(Path(model, inner) for model in models for inner in ("", "model-best"))]
    refuse_overwrite(output / "model-best", inputs)
