"""What each pair's sigmoid is fitted to: held-out decisions, the fit's weights, Platt's targets."""

from typing import TYPE_CHECKING

import numpy as np

from widemargin.arrays import Floats
from widemargin.estimators.held_out import HeldOut, hold_out
from widemargin.estimators.kernel_machine import Training
from widemargin.estimators.pairs import list_pairs
from widemargin.estimators.sigmoids import Evidence, fit_sigmoids
from widemargin.problem import Solution

if TYPE_CHECKING:
    from widemargin.estimators.classifiers import KernelClassifier

#: The slope of a pair in which a class has no weight, and whose decision is therefore ±1.
CERTAIN = -50.0
#: Each class is taken to hide this many rows of other classes, so that no target is 0 or 1.
#: Platt's whole row leaves a well-separated handful of rows too unsure.
DOUBT = 0.5
#: Decisions closer than a class's standard deviation over this are merged into their mean, which
#: changes the loss in the second order only. It bounds the cost of a sigmoid, whatever the rows.
BINS_A_DEVIATION = 16


def calibrate(model: "KernelClassifier", training: Training) -> Floats:
    """Return LIBSVM's A and B for each pair of classes."""
    classes = hold_out(model, training)
    # The doubt is shared among the rivals, or many small classes would drown every probability.
    doubt = DOUBT / (sum(one.size > 0 for one in classes) - 1)
    pairs = list_pairs(len(classes))
    evidence = {
        number: _evidence(classes[i], classes[j], (j - 1, i), doubt, training.solutions[number])
        for number, (i, j) in enumerate(pairs)
        if classes[i].size and classes[j].size
    }
    sigmoids = np.tile([[CERTAIN], [0.0]], len(pairs))
    sigmoids[:, list(evidence)] = fit_sigmoids(list(evidence.values()))
    return sigmoids


def _evidence(
    first: HeldOut, second: HeldOut, columns: tuple[int, int], doubt: float, fit: Solution
) -> Evidence:
    sides = [
        _merge_close(side.decisions[:, column], side.weights)
        for side, column in zip((first, second), columns, strict=True)
    ]
    decisions, weights = np.concatenate(sides, axis=1)
    levels = 1 - doubt / (first.size + 1 + doubt), doubt / (second.size + 1 + doubt)
    targets = np.repeat(levels, [side.shape[1] for side in sides])
    weights *= (first.size + second.size) / weights.sum()
    return Evidence(decisions, targets, weights, _mean_margin(fit))


def _mean_margin(fit: Solution) -> float:
    """Σα y f(x) / Σα, which is ‖w‖² / Σα, where the dual objective is Σα − ½‖w‖²."""
    total = np.abs(fit.coefficients).sum() / fit.margin
    return min(2 * (1 - fit.certificate.dual / total), 1.0) if total else 1.0


def _merge_close(decisions: Floats, weights: Floats) -> Floats:
    """Return decisions and their weights as two rows."""
    if len(decisions) < 10 * BINS_A_DEVIATION or not (deviation := decisions.std()):
        return np.array([decisions, weights])
    bins = ((decisions - decisions.min()) * (BINS_A_DEVIATION / deviation)).astype(np.intp)
    totals, moments = np.bincount(bins, weights), np.bincount(bins, weights * decisions)
    used = totals.nonzero()
    return np.array([moments[used] / totals[used], totals[used]])
