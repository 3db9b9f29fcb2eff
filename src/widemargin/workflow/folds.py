"""Split rows into folds that keep classes in proportion and groups together."""

import warnings
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices, deal_folds
from widemargin.workflow.targets import Target

FOLDS = 5
#: With more groups than this, chance keeps the classes in proportion, and placing each is slow.
MOST_PLACED_GROUPS = 500
#: A sample keeps at least this many rows of a class that has them, or rare ones would vanish.
FEWEST_SAMPLED = 50


class Split(NamedTuple):
    train: Indices
    test: Indices


def make_folds(target: Target, groups: Indices | None, seed: int) -> list[Split]:
    """Five folds, or as many as the rows allow. Some may train on one class: see `can_fit`."""
    n, is_regression = len(target.numbers), target.classes is None
    most = n // 2 if is_regression else target.counts.max()  # R² needs two rows.
    if groups is None:
        strata = np.zeros(n) if is_regression else target.numbers
        folds = deal_folds(strata, min(FOLDS, most), seed)
    else:
        folds = _deal_groups(target, np.unique(groups, return_inverse=True)[1], seed)
    splits = [
        Split(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)
    ]
    return splits if len(splits) > 1 else []


def _deal_groups(target: Target, groups: Indices, seed: int) -> Indices:
    """Each row's fold, for groups that are numbered from 0."""
    count = groups.max() + 1
    if target.classes is None or count > MOST_PLACED_GROUPS:
        return deal_folds(np.zeros(count), FOLDS, seed)[groups]
    folds = np.zeros(len(groups), np.int64)
    if (n_folds := int(min(FOLDS, count, target.counts.max()))) < 2:
        return folds
    from sklearn.model_selection import StratifiedGroupKFold  # It is slow to load.

    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for number, (_, test) in enumerate(splitter.split(groups, target.numbers, groups)):
            folds[test] = number
    return folds


def can_fit(target: Target, rows: Indices) -> bool:
    return target.classes is None or len(np.unique(target.numbers[rows])) > 1


def sample_rows(target: Target, most: int, seed: int) -> Indices:
    """About `most` rows, in their order, with each class in proportion."""
    n = len(target.numbers)
    if n <= most:
        return np.arange(n)
    order = np.random.default_rng(seed).permutation(n)
    if target.classes is None:
        return np.sort(order[:most])
    fewest = min(FEWEST_SAMPLED, most // (2 * len(target.classes)) + 1)
    quotas = np.maximum(target.counts * most // n, fewest)
    codes = target.numbers[order]
    return np.sort(np.concatenate([order[codes == k][:quota] for k, quota in enumerate(quotas)]))
