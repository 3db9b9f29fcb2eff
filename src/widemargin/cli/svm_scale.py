"""`widemargin svm-scale`: LIBSVM's program of that name."""

import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from widemargin import forking
from widemargin.cli import flags, process, terminal
from widemargin.io.atomic import check_outputs
from widemargin.io.faults import blaming

if TYPE_CHECKING:
    from widemargin.io.libsvm.data import DataFile
    from widemargin.io.libsvm.ranges import Ranges

USAGE = "data_filename"
FLAGS = {
    **dict.fromkeys(["-l", "-u"], flags.NUMBER),
    **dict.fromkeys(["-s", "-r"], flags.FILE),
    "-y": flags.NUMBER._replace(wording="two numbers", n_values=2),
}
#: Features that a warning names.
MOST_NAMED = 10
#: Copies of the process that format rows. More would wait for the one that prints.
MOST_COPIES = 4
#: The precisions that LIBSVM prints.
LABEL_STYLE, VALUE_STYLE = "%.17g", "%g"


def svm_scale(words: list[str]) -> None:
    """Print a LIBSVM data file with each feature scaled to an interval, as svm-scale does.

    \b
    -l lower        the interval's lower end (-1)
    -u upper        its upper end (1)
    -y lower upper  scale the labels too, to this interval
    -s file         save the ranges to this file
    -r file         take the ranges, and the interval, from this file
    """
    given, [file] = flags.parse(words, FLAGS, USAGE, range(1, 2))
    options: dict[str, Any] = {"-l": -1.0, "-u": 1.0} | dict(given)
    if "-s" in options and "-r" in options:
        raise ValueError("-s and -r cannot be used together.")
    for lower, upper in (options["-l"], options["-u"]), options.get("-y", (0, 1)):
        if not lower < upper:
            raise ValueError(f"The lower limit, {lower:g}, must be below the upper, {upper:g}.")
    check_outputs([options.get("-s")], inputs=[file])
    with process.importing():
        from widemargin.io.libsvm.data import DataFile

        data = DataFile.read(file)
    ranges = _ranges(options, data)
    if "-s" in options:
        ranges.write(options["-s"])
    with blaming(file):
        _print_scaled(ranges, data)


def _ranges(options: dict[str, Any], data: "DataFile") -> "Ranges":
    import numpy as np

    from widemargin.io.libsvm.ranges import Ranges, Scaling

    ranges = Ranges.of(data.X, options["-l"], options["-u"])
    if "-r" in options:
        varying, ranges = ranges.indices, Ranges.read(options["-r"])
        if len(unseen := np.setdiff1d(varying, ranges.indices)):
            named = ", ".join(map(str, unseen[:MOST_NAMED])) + ", ..." * (len(unseen) > MOST_NAMED)
            terminal.warn(
                f"{options['-r']} has no range for these features, which become 0: {named}"
            )
    if "-y" in options and ranges.target is None:
        extremes = data.y.min(keepdims=True), data.y.max(keepdims=True)
        return replace(ranges, target=Scaling(options["-y"][0], options["-y"][1], *extremes))
    return ranges


def _print_scaled(ranges: "Ranges", data: "DataFile") -> None:
    import numpy as np

    from widemargin.io.libsvm.writing import format_batch

    y, stored = data.y[:, None], 0
    y = y if ranges.target is None else ranges.target(y, np.arange(1))

    def scale(rows: slice) -> tuple[bytes, int]:
        X = ranges.scale(data.X[rows])
        return format_batch(y[rows], X, LABEL_STYLE, VALUE_STYLE), X.nnz

    copies = min(os.cpu_count() or 1, MOST_COPIES)
    with forking.mapping(scale, ranges.batches(data.X), copies) as batches:
        for text, count in batches:
            sys.stdout.buffer.write(text)
            stored += count
    if stored > data.X.nnz:
        terminal.warn(
            f"scaling turned {data.X.nnz:,} values into {stored:,}, by filling in zeros. "
            "With -l 0, features that are never negative stay sparse."
        )
