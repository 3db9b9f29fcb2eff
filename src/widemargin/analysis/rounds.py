"""The duality gap after every round of the kernel solver."""

from typing import Any

from sklearn.base import clone

from widemargin.analysis.boundaries import unwrap
from widemargin.arrays import Data
from widemargin.estimators.kernel_machine import KernelMachine
from widemargin.problem import Rounds


def rounds_of(model: Any, X: Data = None, y: Any = None, sample_weight: Any = None) -> Rounds:
    """Return a fitted kernel model's `rounds_` or, given its training rows, every round's gap too.

    An ordinary fit does not pause to measure the gap, so for that a copy is fitted again.
    """
    estimator, X = unwrap(model, X)
    if not isinstance(estimator, KernelMachine):
        raise TypeError(
            f"Only widemargin's kernel estimators have rounds; got {type(estimator).__name__}."
        )
    if X is None:
        if not hasattr(estimator, "rounds_"):
            raise ValueError("This model keeps no rounds; pass its training X and y.")
        return Rounds(*estimator.rounds_)  # A model file keeps it as a plain tuple.
    again = clone(estimator)
    again._traces_gap = True
    return again.fit(X, y, sample_weight).rounds_
