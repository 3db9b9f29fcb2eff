"""Split rows into folds that keep classes in proportion and groups together."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from widemargin.arrays import Indices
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
    if groups is None:
        most = n // 2 if is_regression else target.counts.max()  # R² needs two rows.
        splitter = KFold if is_regression else StratifiedKFold
    else:
        most = len(np.unique(groups))
        is_plain = is_regression or most > MOST_PLACED_GROUPS
        most = most if is_plain else min(most, target.counts.max())
        splitter = GroupKFold if is_plain else StratifiedGroupKFold
    if most < 2:
        return []
    folds = splitter(min(FOLDS, int(most)), shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(folds.split(np.empty(n), target.numbers, groups))
    return [Split(train, test) for train, test in splits if len(test)]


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
