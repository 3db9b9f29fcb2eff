"""What each pair's sigmoid is fitted to: held-out decisions, the fit's weights, Platt's targets."""

from typing import TYPE_CHECKING

import numpy as np

from widemargin.arrays import Floats
from widemargin.estimators.held_out import HeldOut, hold_out
from widemargin.estimators.kernel_machine import Training
from widemargin.estimators.pairs import list_pairs
from widemargin.estimators.sigmoids import fit_sigmoid, gather_evidence
from widemargin.problem import Solution

if TYPE_CHECKING:
    from widemargin.estimators.kernel_classifier import KernelClassifier

#: The slope of a pair in which a class has no weight, and whose decision is therefore ±1.
CERTAIN = -50.0
#: Each class is taken to hide rows of other classes, so that no target is 0 or 1: Platt's whole
#: row if there are two. Among more, that leaves a well-separated handful of rows too unsure.
DOUBT_OF_TWO, DOUBT = 1.0, 0.5


def calibrate(model: "KernelClassifier", training: Training) -> Floats:
    """Return LIBSVM's A and B for each pair of classes."""
    classes = hold_out(model, training)
    # The doubt is shared among the rivals, or many small classes would drown every probability.
    rivals = sum(one.size > 0 for one in classes) - 1
    doubt = DOUBT / rivals if rivals > 1 else DOUBT_OF_TWO
    sigmoids = [
        _sigmoid(classes[i], classes[j], (j - 1, i), doubt, fit)
        for (i, j), fit in zip(list_pairs(len(classes)), training.solutions, strict=True)
    ]
    return np.array(sigmoids).T.copy()


def _sigmoid(
    first: HeldOut, second: HeldOut, columns: tuple[int, int], doubt: float, fit: Solution
) -> tuple[float, float]:
    if not (first.size and second.size):
        return CERTAIN, 0.0
    targets = 1 - doubt / (first.size + 1 + doubt), doubt / (second.size + 1 + doubt)
    sides = [
        gather_evidence(side.decisions, column, side.weights, target)
        for side, column, target in zip((first, second), columns, targets, strict=True)
    ]
    return fit_sigmoid(np.concatenate(sides), first.size + second.size, _mean_margin(fit))


def _mean_margin(fit: Solution) -> float:
    """Σα y f(x) / Σα, which is ‖w‖² / Σα, where the dual objective is Σα − ½‖w‖²."""
    total = np.abs(fit.coefficients).sum() / fit.margin
    return min(2 * (1 - fit.certificate.dual / total), 1.0) if total else 1.0
