"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

_PANEL = "Reading the table"


def _option(*names: str, text: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=_PANEL)


ModelFile = Annotated[Path, typer.Argument(help="A model file, from fit --output.")]
TableFile = Annotated[Path, typer.Argument(help="A CSV, TSV, xlsx or LIBSVM data file.")]
NoHeader = Annotated[
    bool, _option("--no-header", text="The first row is data. Give columns by number, from 1.")
]
Transpose = Annotated[bool, _option("--transpose", text="The samples are in columns.")]
Sheet = Annotated[str | None, _option(text="The workbook's sheet, if not the first.")]
Encoding = Annotated[str, _option(text="The file's encoding, such as windows-1252.")]
Decimal = Annotated[str | None, _option(text="The decimal mark, where 1,234 is in doubt: . or ,")]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:1 or auto.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
