"""`widemargin predict`: a model and a table in, a row of CSV for each of its rows out."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from widemargin.cli import options, process, terminal
from widemargin.io.atomic import check_outputs, replacing
from widemargin.io.faults import blaming


def predict(
    model_file: options.ModelFile,
    file: options.TableFile,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here, and not to the screen.")
    ] = None,
    device: options.Device = "cpu",
    no_header: options.NoHeader = False,
    transpose: options.Transpose = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
) -> None:
    """Predict each row of a table. Columns are matched by name, in any order."""
    check_outputs([output], inputs=[model_file, file])
    with process.importing():
        from widemargin.io.model_file import load
        from widemargin.io.predictions import to_csv
        from widemargin.io.tables.reading import read_table
        from widemargin.workflow.predicting import columns_of, predict_table

    model = load(model_file, device=device)
    with blaming(model_file):
        numbers, texts = columns_of(model)
    table = read_table(
        file,
        header=not no_header,
        transpose=transpose,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        expected=[*numbers, *texts],
        as_text=texts,
    )
    with blaming(file):
        results, notes = predict_table(model, table, verbose=sys.stderr.isatty())
    for note in notes:
        terminal.say(f"Note: {note}", sys.stderr)
    if output is None:
        typer.echo(to_csv(results).encode(), nl=False)
        return
    with replacing(output) as stream:
        stream.write(to_csv(results).encode())
    terminal.say(f"Wrote the predictions for {len(results):,} rows to {output}.")
