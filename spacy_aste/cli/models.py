"""The commands that make a model faster: quantize and distill."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files import refuse_overwrite, refuse_training_over, replacing
from .options import Dev, Encoder, Encoding, Folder, Settings, TextColumn


def quantize(
    model: Annotated[str, typer.Argument(help="A trained model's folder or package name.")],
    output: Folder,
) -> None:
    """Make a model's int8 form, which runs several times faster on a CPU."""
    refuse_overwrite(output, [Path(model), Path(model, "model-best")])
    from ..loading import load_pipeline, own_pipes
    from ..networks.quantize import quantize as to_int8

    nlp = load_pipeline(model)
    for pipe in own_pipes(nlp):
        to_int8(pipe.model)
    with replacing(output) as draft:
        nlp.to_disk(draft)
        if other := [path for path in output.glob("*") if not (draft / path.name).exists()]:
            raise InputError(f"{other[0]} is not a pipeline's file. Name another folder.")
    print(f"Saved {output}")


def distill(
    sources: Annotated[list[Path], typer.Argument(metavar="REVIEWS...", help="Unlabelled text.")],
    teacher: Annotated[str, typer.Option(help="The trained model to learn from.")],
    output: Folder,
    labelled: Annotated[
        list[Path] | None, typer.Option(help="Labelled data to learn from afterwards.")
    ] = None,
    dev: Dev = None,
    config: Annotated[str, typer.Option(help="The student's config.")] = "span_student",
    start_from: Annotated[
        str | None, typer.Option("--from", help="A trained student to start from.")
    ] = None,
    encoder: Encoder = None,
    settings: Settings = None,
    encoding: Encoding = "utf-8-sig",
    text_column: TextColumn = None,
) -> None:
    """Teach a small model from a large one, and save it as DIR/model-best."""
    models = [model for model in (teacher, start_from) if model]
    refuse_training_over(output, [*sources, *(labelled or []), *(dev or [])], models)
    from ..tables import read_reviews

    tables = [read_reviews(path, text_column=text_column, encoding=encoding) for path in sources]
    from ..formats import Reading
    from ..loading import blank_pipeline, load_pipeline
    from ..training import distill as distillation
    from ..training import setup
    from ..training.data import read_labelled

    gpu = setup.choose_device()
    large = load_pipeline(teacher)
    plan, start = setup.prepare(config, start_from, large.lang, encoder, settings or [])
    distillation.check(large, plan)
    nlp = blank_pipeline(plan["nlp"]["lang"])
    reading = Reading(encoding=encoding)
    gold, dev_docs = (read_labelled(paths or [], nlp, reading) for paths in (labelled, dev))
    rows = [review for table in tables for review in table]
    texts = [review.text for review in rows if not review.error]
    print(f"Read {len(texts)} reviews, and skipped {len(rows) - len(texts)} bad rows")
    taught = distillation.label(large, texts)
    distillation.distill(plan, nlp, taught, gold, dev_docs, output, start=start, gpu=gpu)
