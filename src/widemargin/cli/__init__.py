"""The command line: words to calls, and errors to one-line messages.

Each command has its own file, and imports the library inside its function so that `--help` and
the other commands start quickly.
"""

import gc
import sys

import typer

from widemargin.cli.export import export
from widemargin.cli.fit import fit
from widemargin.cli.flags import AS_TYPED
from widemargin.cli.inspect import inspect
from widemargin.cli.minimize import minimize
from widemargin.cli.predict import predict
from widemargin.cli.svm_predict import svm_predict
from widemargin.cli.svm_scale import svm_scale
from widemargin.cli.svm_train import svm_train

#: New objects between two searches for cycles. Python's 700 makes importing a fifth slower.
OBJECTS_A_COLLECTION = 200_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(fit)
app.command()(predict)
app.command()(inspect)
app.command()(export)
# An expression may start with a minus sign, like an option.
app.command(context_settings={"ignore_unknown_options": True})(minimize)
for program in svm_train, svm_predict, svm_scale:
    app.command(**AS_TYPED)(program)


@app.callback()
def describe() -> None:
    """Support vector machines and optimisers, with a true certificate on every result."""


def main() -> None:
    gc.set_threshold(OBJECTS_A_COLLECTION)
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"widemargin: {' '.join(str(error).split())}")
    finally:
        gc.freeze()  # The last search, at exit, would take longer than many a command.
