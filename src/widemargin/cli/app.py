"""The commands, as Typer knows them."""

from collections.abc import Callable
from typing import Annotated

import typer

from widemargin.cli.export import export
from widemargin.cli.fit import fit
from widemargin.cli.inspect import inspect
from widemargin.cli.minimize import minimize
from widemargin.cli.predict import predict
from widemargin.cli.svm_predict import USAGE as PREDICT_USAGE
from widemargin.cli.svm_predict import svm_predict
from widemargin.cli.svm_scale import USAGE as SCALE_USAGE
from widemargin.cli.svm_scale import svm_scale
from widemargin.cli.svm_train import USAGE as TRAIN_USAGE
from widemargin.cli.svm_train import svm_train

#: For words that start with a minus sign and are no options of Typer's.
AS_TYPED = {"ignore_unknown_options": True}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def describe() -> None:
    """Support vector machines and optimisers, with a true certificate on every result."""


def _add_program(program: Callable[[list[str]], None], usage: str) -> None:
    name = program.__name__.replace("_", "-")

    @app.command(name, help=program.__doc__, context_settings=AS_TYPED)
    def command(words: Annotated[list[str] | None, typer.Argument(metavar=usage)] = None) -> None:
        program(words or [])


app.command()(fit)
app.command()(predict)
app.command()(inspect)
app.command()(export)
app.command(context_settings=AS_TYPED)(minimize)
_add_program(svm_train, TRAIN_USAGE)
_add_program(svm_predict, PREDICT_USAGE)
_add_program(svm_scale, SCALE_USAGE)
