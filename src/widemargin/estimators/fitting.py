"""What surrounds every fit: a progress bar, a warning if it falls short, and undoing a failure."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from widemargin.estimators.validity import STATIONARY, is_stationary
from widemargin.kernels import Sigmoid
from widemargin.problem import Certificate


@contextmanager
def undone_on_error(estimator: BaseEstimator) -> Iterator[None]:
    """An error or Ctrl-C leaves an earlier fit as it was."""
    before = vars(estimator).copy()
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


@contextmanager
def progress_bar(label: str, total: int, shown: bool) -> Iterator[Callable[[float], None] | None]:
    """Yield the function that moves the bar on, or None if there is no bar."""
    if not shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
        bar.update(task, completed=total)


def warn_if_short(estimator: BaseEstimator, certificate: Certificate) -> None:
    if certificate.converged:
        return
    if not is_stationary(certificate):
        what = (
            f"ended before tol={estimator.tol:g}, with a gap of {certificate.gap:.2g} and a "
            f"violation of {certificate.violation:.2g}: {certificate.reason}"
        )
    elif isinstance(estimator.kernel_, Sigmoid):
        return  # Whoever chooses the sigmoid expects no more than a stationary point.
    else:
        what = f"has no proof: {STATIONARY}"
    warnings.warn(f"{type(estimator).__name__} {what}.", ConvergenceWarning, stacklevel=3)
