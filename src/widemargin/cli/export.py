"""`widemargin export`: a model file in, the same model in another program's format out."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin.cli import options, process, terminal
from widemargin.io.atomic import check_outputs, replacing
from widemargin.io.faults import blaming


class Format(StrEnum):
    ONNX = "onnx"
    LIBSVM = "libsvm"


class Numbers(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"


def export(
    model_file: options.ModelFile,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="What to write.")],
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default the model's name, with the format's ending."),
    ] = None,
    dtype: Annotated[
        Numbers | None,
        typer.Option(help="The numbers that ONNX takes in. By default float32, where it suffices."),
    ] = None,
) -> None:
    """Write a model for ONNX Runtime or LIBSVM. What the format cannot hold is refused."""
    if dtype and format != Format.ONNX:
        raise ValueError("--dtype is for --format onnx: LIBSVM's files are text.")
    output = output or model_file.with_suffix(f".{format}")
    check_outputs([output], inputs=[model_file])
    with process.importing():
        from widemargin.io.model_file import load

        model = load(model_file)
    with blaming(model_file):
        if format == Format.ONNX:
            _export_onnx(model, output, dtype)
        else:
            _export_libsvm(model, output, model_file)


def _export_libsvm(model: Any, output: Path, model_file: Path) -> None:
    from widemargin.io.libsvm.models import save_libsvm
    from widemargin.io.libsvm.table_model import save_with_ranges
    from widemargin.workflow.model import TableModel
    from widemargin.workflow.text import quote_some

    if not isinstance(model, TableModel):
        save_libsvm(model, output)
        terminal.say(f"Wrote {output}.")
        return
    ranges = output.with_name(f"{output.name}.range")
    check_outputs([output, ranges], inputs=[model_file])
    save_with_ranges(model, output, ranges)
    columns = model.feature_names_in_
    probabilities = " -b 1" if hasattr(model, "predict_proba") else ""
    terminal.say(
        f"Wrote {output} and {ranges}.\n"
        f"Number the columns from 1, in this order: {quote_some(columns, len(columns))}\n"
        "Rows must be complete: LIBSVM reads a missing value as 0, and does not fill it. Then:\n"
        f"  svm-scale -r {shlex.quote(str(ranges))} DATA > SCALED\n"
        f"  svm-predict{probabilities} SCALED {shlex.quote(str(output))} PREDICTIONS"
    )


def _export_onnx(model: Any, output: Path, dtype: Numbers | None) -> None:
    from widemargin.io.onnx import to_onnx

    try:
        with process.importing():
            exported = to_onnx(model, dtype and dtype.value)
    except ModuleNotFoundError as error:
        raise ValueError(error) from error
    with replacing(output) as file:
        file.write(exported.SerializeToString())
    terminal.say(f"Wrote {output}.")
    terminal.say(_describe(exported.graph))


def _describe(graph: Any) -> str:
    from onnx.helper import tensor_dtype_to_np_dtype

    from widemargin.workflow.text import quote_some

    by_type: dict[str, list[str]] = {}
    for one in graph.input:
        dtype = tensor_dtype_to_np_dtype(one.type.tensor_type.elem_type)
        by_type.setdefault("text" if dtype.kind == "O" else dtype.name, []).append(one.name)
    lines = [f"Takes {kind}: {quote_some(names)}" for kind, names in by_type.items()]
    return "\n".join([*lines, f"Gives: {quote_some(one.name for one in graph.output)}"])
