"""Where a `ProductForm`'s rows are centred, and how far float32 can be trusted with them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Mask
from widemargin.engines.interface import Accuracy
from widemargin.kernels.forms import ProductForm, Values
from widemargin.problem import Expansion

#: The error of Σⱼ Kᵢⱼβⱼ is taken to be at most NOISE × roundoff × aᵢ × ‖aβ‖₂. On the benchmark
#: sets the factor is 0.1 to 0.5 for the median row, and under 6 for the worst.
NOISE = 32.0
#: float32 serves while a² stays within these, for the largest and on average.
LARGEST_IN_FLOAT32, AVERAGE_IN_FLOAT32 = 1e6, (1e-12, 1e3)
#: Kernel values are multiplied and summed, which must not overflow.
LARGEST_IN_FLOAT64 = 1e250
#: A value in this share of the rows is within two standard deviations of their mean.
COMMON = 0.2
#: Entries read to estimate the medians.
SAMPLE_ENTRIES = 100_000


@dataclass(frozen=True)
class Embedding:
    form: ProductForm
    centre: Floats
    #: Roughly how many entries of a row differ from the centre.
    nonzeros: float

    @classmethod
    def of(cls, form: ProductForm, X: Data) -> "Embedding":
        """Centre on medians where the kernel allows it: unlike means, they keep zeros zero."""
        n, d = X.shape
        sample = X[:: sample_stride(n, X.nnz // n + 1 if sparse.issparse(X) else d)]
        centre, columns, elsewhere = np.zeros(d), np.arange(0), 0
        if sparse.issparse(X):
            used, counts = np.unique(sample.indices, return_counts=True)
            columns = used[2 * counts > sample.shape[0]]
            elsewhere = counts[2 * counts <= sample.shape[0]].sum()
            sample = sample[:, columns].toarray()
        which = columns if sparse.issparse(X) else slice(None)
        if form.is_radial:
            centre[which] = _centres(sample)
        differing = np.count_nonzero(sample != centre[which]) + elsewhere
        return cls(form, centre, differing / len(sample))


def _centres(sample: Floats) -> Floats:
    """Each column's median, or its least value if that is common, as a blank pixel is."""
    ordered = np.sort(sample, axis=0)
    least, median = ordered[0], ordered[len(sample) // 2]
    repeats = [np.count_nonzero(sample == value, axis=0) for value in (least, median)]
    return np.where(repeats[0] > np.maximum(repeats[1], COMMON * len(sample) + 1), least, median)


def sample_stride(n_rows: int, row_length: int) -> int:
    """Every how many rows to read, for a sample of 7 to 101 rows."""
    return -(-n_rows // min(max(SAMPLE_ENTRIES // row_length, 7), 101))


def suits_float32(magnitudes: Values) -> bool:
    squares = magnitudes**2
    smallest, largest = AVERAGE_IN_FLOAT32
    return bool(squares.max() < LARGEST_IN_FLOAT32 and smallest < squares.mean() < largest)


def check_range(magnitudes: Values) -> None:
    if not magnitudes.max() < LARGEST_IN_FLOAT64**0.5:
        raise ValueError(
            f"Kernel values on this data pass {LARGEST_IN_FLOAT64:.0e}, the range that float64 can "
            "work in. Scale the columns, for example with StandardScaler, or lower gamma or degree."
        )


def rounding_scale(expansion: Expansion, magnitudes: Floats, roundoff: float) -> Floats:
    """roundoff × ‖aβ‖₂ for each output. Times a row's own a, it is the scale of its error."""
    squares = np.zeros(len(expansion.intercepts))
    for run, outputs in enumerate(expansion.outputs):
        span = slice(*expansion.offsets[run : run + 2])
        squares[outputs] += ((expansion.coefficients[:, span] * magnitudes[span]) ** 2).sum(axis=1)
    return roundoff * (np.sqrt(squares) + np.abs(expansion.intercepts))


def needs_float64(
    decisions: Floats, expansion: Expansion, scale: Floats, magnitudes: Floats, accuracy: Accuracy
) -> Mask:
    """Which rows of these float32 decisions may fall short of the accuracy."""
    if accuracy.signs_only:
        leads = decisions * (1 / (NOISE * scale + 1e-300))
        suffices = abs(leads).min(axis=1) > magnitudes
        # A class that surely wins all its pairs has most votes, however the other pairs end.
        doubtful = np.flatnonzero(~suffices)
        for winner, pairs in enumerate(expansion.outputs if accuracy.by_vote else ()):
            sides = np.where(np.arange(len(pairs)) < winner, -1, 1)
            narrowest = (leads[np.ix_(doubtful, pairs)] * sides).min(axis=1)
            suffices[doubtful] |= narrowest > magnitudes[doubtful]
    else:
        suffices = magnitudes * scale.max() < accuracy.slack
    return ~(suffices & (magnitudes < LARGEST_IN_FLOAT32**0.5))
