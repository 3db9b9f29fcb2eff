"""The options that say how a table is laid out, and printing that leaves a terminal alone."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

_PANEL = "Reading the table"
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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


def say(text: str, stream: TextIO | None = None) -> None:
    """Print text with its control characters spelled out, whatever the stream can encode."""
    stream = stream or sys.stdout
    shown = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def say_json(description: dict[str, Any]) -> None:
    print(json.dumps(description, indent=2, default=str))
