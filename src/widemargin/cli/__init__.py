"""The command line: words to calls, and errors to one-line messages.

Each command has its own file, and imports the library inside its function so that `--help` and
the other commands start quickly.
"""

import sys
from typing import NoReturn

from widemargin.cli import process
from widemargin.cli.svm_predict import svm_predict
from widemargin.cli.svm_scale import svm_scale
from widemargin.cli.svm_train import svm_train

#: LIBSVM's programs read their own flags, so they need Typer only for their help.
PROGRAMS = {"svm-train": svm_train, "svm-predict": svm_predict, "svm-scale": svm_scale}


def main() -> NoReturn:
    """Run the command that this process was started with, and end the process."""
    process.take_over()
    process.leave(run(sys.argv[1:]))


def run(words: list[str]) -> int | str:
    """Return the exit status, or the message of a user's mistake."""
    try:
        if words and words[0] in PROGRAMS and "--help" not in words:
            PROGRAMS[words[0]](words[1:])
        else:
            with process.importing():
                from widemargin.cli.app import app
            app(words, prog_name="widemargin")
        sys.stdout.flush()
    except SystemExit as ended:
        return ended.code or 0
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        return 1
    except (ValueError, OSError) as error:
        return f"widemargin: {_describe(error)}"
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    return " ".join(str(error).split())
