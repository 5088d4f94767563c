"""The commands that read labelled data: convert, train and evaluate."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files import refuse_overwrite, refuse_training_over, replacing
from .options import (
    Dev,
    Encoder,
    Encoding,
    Folder,
    LabelNames,
    Lang,
    Model,
    OffsetUnit,
    Settings,
    TextColumn,
)


def convert(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A labelled file.")],
    output: Annotated[Path, typer.Argument(metavar="OUT.spacy")],
    lang: Lang = None,
    encoding: Encoding = "utf-8-sig",
    text_column: TextColumn = None,
    offset_unit: OffsetUnit = None,
    label: LabelNames = None,
) -> None:
    """Turn labelled data into a .spacy file."""
    refuse_overwrite(output, [source])
    if output.suffix != ".spacy":
        raise InputError(f"The output's name must end in .spacy, and {output} does not.")
    from spacy.tokens import DocBin

    from ..formats import Reading
    from ..loading import blank_pipeline
    from ..training.data import read_labelled

    reading = Reading("", encoding, text_column, offset_unit, label)
    docs = read_labelled([source], blank_pipeline(lang or "en"), reading)
    with replacing(output) as draft:
        DocBin(docs=docs).to_disk(draft)
    print(f"Saved {output}")


def train(
    sources: Annotated[list[Path], typer.Argument(metavar="TRAIN...", help="Labelled files.")],
    output: Folder,
    dev: Dev = None,
    config: Annotated[
        str | None,
        typer.Option(help="A config's name or path.", show_default="fine-tune a trained model"),
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", help="A trained model to start from.")
    ] = None,
    lang: Lang = None,
    encoder: Encoder = None,
    settings: Settings = None,
    encoding: Encoding = "utf-8-sig",
    text_column: TextColumn = None,
    offset_unit: OffsetUnit = None,
    label: LabelNames = None,
) -> None:
    """Train a model, and save it as DIR/model-best."""
    refuse_training_over(output, [*sources, *(dev or [])], [start_from] if start_from else [])
    from ..formats import Reading
    from ..loading import blank_pipeline
    from ..training import run, setup
    from ..training.data import read_labelled

    gpu = setup.choose_device()
    plan, start = setup.prepare(config, start_from, lang, encoder, settings or [])
    nlp = blank_pipeline(plan["nlp"]["lang"])
    reading = Reading("", encoding, text_column, offset_unit, label)
    docs, dev_docs = (read_labelled(paths, nlp, reading) for paths in (sources, dev or []))
    run.train(plan, docs, dev_docs, output, start=start, gpu=gpu)


def evaluate(
    gold: Annotated[Path, typer.Argument(help="A labelled file.")],
    model: Model = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the scores and all errors as JSON.")
    ] = None,
    errors: Annotated[int, typer.Option(min=0, help="How many errors to show.")] = 10,
    encoding: Encoding = "utf-8-sig",
    text_column: TextColumn = None,
    offset_unit: OffsetUnit = None,
    label: LabelNames = None,
) -> None:
    """Score a model against labelled data, and list its errors."""
    if output:
        refuse_overwrite(output, [gold])
    from ..formats import Reading
    from ..loading import aste_pipe, load_pipeline
    from ..training import mistakes, score_table
    from ..training.data import for_task, read_labelled
    from ..training.evaluation import evaluate as score
    from ..training.setup import choose_device

    choose_device()
    nlp = load_pipeline(model)
    reading = Reading("", encoding, text_column, offset_unit, label)
    pipe = aste_pipe(nlp)
    scores, examples = score(nlp, for_task(read_labelled([gold], nlp, reading), type(pipe), "gold"))
    found = [x for example in examples for x in mistakes.find(example, pipe.read, pipe.head.parts)]
    print(score_table.describe(scores), mistakes.describe(found, errors), sep="\n")
    if output:
        result = {**scores, "errors": [mistake.as_dict() for mistake in found]}
        with replacing(output) as draft:
            draft.write_text(json.dumps(result, indent=2), encoding="utf-8")
