"""The `extract` command."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import Encoding, Model, TextColumn

Threshold = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="The lowest score to keep.", show_default="the model's"),
]


def extract(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help="CSV, TSV, Excel, JSON, JSON Lines or plain text; - for standard input.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .json, .csv, .tsv or .xlsx file.",
            show_default="standard output",
        ),
    ] = None,
    output_format: Annotated[
        Literal["jsonl", "json", "csv", "tsv", "xlsx", "label-studio"] | None,
        typer.Option(
            "--format",
            help="label-studio writes pre-annotated tasks, the least certain first.",
            show_default="by the output's name, else jsonl",
        ),
    ] = None,
    model: Model = None,
    text_column: TextColumn = None,
    encoding: Encoding = "utf-8-sig",
    threshold: Threshold = None,
    workers: Annotated[int, typer.Option(min=1, help="Processes that share the rows.")] = 1,
    threads: Annotated[
        int | None,
        typer.Option(min=1, help="CPU threads for each worker.", show_default="its share"),
    ] = None,
    resume: Annotated[
        bool,
        typer.Option("--resume/--restart", help="Go on from an interrupted run, or discard it."),
    ] = True,
) -> None:
    """Find the triplets in a file of reviews."""
    from ..extraction import pipeline, run, writers
    from ..extraction.workers import records_of
    from ..tables import read_reviews

    output = None if str(output) == "-" else output
    chosen = output_format or writers.format_of(output)
    run.check_output(source, output)
    reviews = read_reviews(source, text_column=text_column, encoding=encoding)
    work = partial(records_of, model=model, threshold=threshold, threads=threads, workers=workers)
    tally = run.run(reviews, work, output, chosen, pipeline.settings(model, threshold), resume)
    typer.echo(tally, err=True)
    if tally.failed:
        raise typer.Exit(1)
