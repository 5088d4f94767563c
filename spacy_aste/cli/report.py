"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Encoding, Model, TextColumn

_FOUND = "found in the file"


def report(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help="A file of reviews, or the output of extract. - is standard input.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "report.html"
    ),
    group_column: Annotated[
        str | None,
        typer.Option(help='The column to compare by, or "" for none.', show_default=_FOUND),
    ] = None,
    date_column: Annotated[
        str | None,
        typer.Option(help='The column of dates, or "" for none.', show_default=_FOUND),
    ] = None,
    day_first: Annotated[
        bool | None,
        typer.Option(
            "--day-first/--month-first", help="How to read 03/04/2024, if no other date shows it."
        ),
    ] = None,
    categories: Annotated[
        Path | None, typer.Option(help="A table with the columns aspect and category.")
    ] = None,
    model: Model = None,
    text_column: TextColumn = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Show what people like and dislike, as one web page that works offline."""
    from ..report.run import write_report

    tally = write_report(
        source,
        output,
        model=model,
        text_column=text_column,
        group_column=group_column,
        date_column=date_column,
        day_first=day_first,
        categories=categories,
        encoding=encoding,
    )
    typer.echo(f"{tally} Wrote {output}.", err=True)
    if tally.failed:
        raise typer.Exit(1)
