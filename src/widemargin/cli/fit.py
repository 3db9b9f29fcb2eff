"""`widemargin fit`: a table in; a model, its honest score and its certificate out."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widemargin.cli import options, process, terminal
from widemargin.io.atomic import check_outputs, replacing
from widemargin.io.faults import blaming

if TYPE_CHECKING:
    from widemargin.workflow.study import Study


def fit(
    file: options.TableFile,
    target: Annotated[
        str | None, typer.Option(help="The column to predict. A LIBSVM file needs none.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model, as in model.wm.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a report, as in report.html.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="classification or regression.")] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="Columns to leave out: a,b or repeated.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="Columns to use that look like ids or leaks.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="A column, such as the patient, whose rows stay together.")
    ] = None,
    select: Annotated[
        int | None, typer.Option(metavar="K", help="Use only the K best features.")
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(help="Fix the kernel: linear, rbf or poly."),
    ] = None,
    C: Annotated[float | None, typer.Option("--C", "-C", "--c", help="Fix C.")] = None,
    gamma: Annotated[float | None, typer.Option(help="Fix gamma.")] = None,
    permutations: Annotated[
        int, typer.Option(metavar="N", help="Shuffle the targets N times, for a p-value.")
    ] = 0,
    seed: Annotated[int, typer.Option(help="Fixes the folds and the shuffles.")] = 0,
    device: options.Device = "cpu",
    as_json: options.AsJson = False,
    no_header: options.NoHeader = False,
    transpose: options.Transpose = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
) -> None:
    """Tune and fit an SVM to a table, and score it on rows that it never saw."""
    check_outputs([output, report], inputs=[file])
    with process.importing():
        from widemargin.compiling import wake
        from widemargin.io.tables.reading import read_table
        from widemargin.workflow.study import fit_table

        wake()

    def work() -> "Study":
        table = read_table(
            file,
            header=not no_header,
            transpose=transpose,
            sheet=sheet,
            encoding=encoding,
            decimal=decimal,
            expected=[target] if target else [],
            as_text=[*(ignore or ()), *([group] if group else ())],
        )
        if (column := target or table.attrs.get("target")) is None:
            raise ValueError(f"Name the column of {file} to predict, with --target.")
        with blaming(file):
            return fit_table(
                table,
                column,
                task=task,
                ignore=ignore or (),
                keep=keep or (),
                group=group,
                select=select,
                kernel=kernel,
                C=C,
                gamma=gamma,
                permutations=permutations,
                seed=seed,
                device=device,
                verbose=sys.stderr.isatty(),
            )

    study = process.while_loading(work, "widemargin.report.page") if report else work()
    if as_json:
        terminal.say_json(study.to_dict())
    else:
        terminal.say(str(study))
    _write(study, file.name, output, report)


def _write(study: "Study", source: str, output: Path | None, report: Path | None) -> None:
    """Neither file takes its place until both are written."""
    from widemargin.io.model_file import write_model

    with ExitStack() as files:
        if output:
            write_model(study.model, files.enter_context(replacing(output)))
        if report:
            from widemargin.report.page import render

            files.enter_context(replacing(report)).write(render(study, source).encode())
