"""The `pretrain` command."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files import refuse_overwrite
from .options import Encoding, Folder, LabelNames, Model, OffsetUnit, TextColumn

_FOUND = "found in the file"
_Votes = Annotated[
    str | None, typer.Option(help="The column that counts these votes.", show_default=_FOUND)
]


def pretrain(
    sources: Annotated[
        list[Path], typer.Argument(metavar="REVIEWS...", help="Tables of reviews with ratings.")
    ],
    output: Folder,
    encoder: Annotated[
        str, typer.Option(help="The Hugging Face encoder to start from. T5 is not supported.")
    ] = "FacebookAI/roberta-base",
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            help="Any of aspects, polarity, stars, useful and funny-cool, with commas between.",
            show_default="stars, with useful if it has a column",
        ),
    ] = None,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(
            help="Labelled data whose aspect terms are marked in the reviews. Can be repeated.",
            show_default="the aspects that --model finds",
        ),
    ] = None,
    model: Model = None,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the kept sentences.")] = 2,
    rate: Annotated[
        float | None,
        typer.Option(
            help="The encoder's peak learning rate.",
            show_default="2e-5 at base size, 8e-5 for MiniLM",
        ),
    ] = None,
    max_sentences: Annotated[
        int | None,
        typer.Option(min=1, help="Stop reading once this many are kept.", show_default="all"),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The random seed.")] = 0,
    stars_column: Annotated[
        str | None, typer.Option(help="The column of ratings from 1 to 5.", show_default=_FOUND)
    ] = None,
    useful_column: _Votes = None,
    funny_column: _Votes = None,
    cool_column: _Votes = None,
    text_column: TextColumn = None,
    encoding: Encoding = "utf-8-sig",
    offset_unit: OffsetUnit = None,
    label: LabelNames = None,
) -> None:
    """Teach an encoder from star ratings, for `train --encoder DIR` to start from.

    It learns from the sentences in which --model gives an aspect the polarity of the stars.
    """
    if rate is not None and not 0 < rate < 1:
        raise InputError(f"--rate lies between 0 and 1, such as 2e-5, and {rate:g} does not.")
    models = [Path(name) for name in (encoder, model) if name]
    refuse_overwrite(output, [*sources, *(labelled or []), *models])
    from ..pretraining.ratings import parse_tasks, read_rated
    from ..tables import read_reviews

    asked = parse_tasks(tasks or [])
    columns = {
        "stars": stars_column,
        "useful": useful_column,
        "funny": funny_column,
        "cool": cool_column,
    }
    tables = [
        (str(path), list(read_reviews(path, text_column=text_column, encoding=encoding)))
        for path in sources
    ]
    reviews, chosen = read_rated(tables, asked, {k: name for k, name in columns.items() if name})
    from ..formats import Reading
    from ..pretraining import run

    plan = run.Plan(
        encoder=encoder,
        tasks=chosen,
        model=model,
        epochs=epochs,
        rate=rate,
        max_sentences=max_sentences,
        seed=seed,
    )
    reading = Reading("", encoding, None, offset_unit, label)
    run.pretrain(plan, reviews, labelled or [], reading, output)
