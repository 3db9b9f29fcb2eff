"""Nested validation: a whole model, tuning included, is fitted without the rows that score it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin import forking
from widemargin.arrays import Indices
from widemargin.estimators.fitting import progress_bar
from widemargin.threads import count_threads
from widemargin.workflow.dataset import Dataset
from widemargin.workflow.folds import Split, can_fit, make_folds
from widemargin.workflow.model import TableModel
from widemargin.workflow.scoring import HeldOut, score_rounds
from widemargin.workflow.targets import Target
from widemargin.workflow.text import quote

#: Above this many rows, one fifth of them is enough to score a model to about a point.
HOLD_OUT_ABOVE = 10_000
#: A small table's score depends on the luck of its folds, so they are drawn several times: until
#: this many rows have been tested, or at most so many times.
ROWS_TO_TEST, MOST_ROUNDS = 1500, 3
FEWEST_GROUPS, FEWEST_HELD_OUT_GROUPS = 3, 30
#: A fit of more rows uses the cores well by itself, and one of more cells needs their memory.
FORKED_ROWS, FORKED_CELLS = 2000, 1_000_000


@dataclass(frozen=True)
class Plan:
    """The outer folds, in rounds that each test the same rows once."""

    rounds: list[list[Split]]

    @classmethod
    def of(cls, target: Target, groups: Indices | None, seed: int) -> "Plan":
        n = len(target.numbers)
        if groups is not None and len(np.unique(groups)) < FEWEST_GROUPS:
            raise ValueError(f"It takes {FEWEST_GROUPS} groups to tune a model and test it.")
        count = min(MOST_ROUNDS, -(-ROWS_TO_TEST // n))
        seeds = np.random.SeedSequence(seed).generate_state(count).tolist()
        rounds = [make_folds(target, groups, one) for one in seeds]
        if n > HOLD_OUT_ABOVE and _stands_for_all(rounds[0][0].test, target, groups):
            return cls([rounds[0][:1]])
        return cls(rounds)

    def describe(self) -> str:
        folds = self.rounds[0]
        if len(folds) == 1:
            return f"{len(folds[0].test):,} held-out rows"
        repeats = f", repeated {len(self.rounds)} times" if len(self.rounds) > 1 else ""
        return f"nested {len(folds)}-fold cross-validation{repeats}"


def _stands_for_all(rows: Indices, target: Target, groups: Indices | None) -> bool:
    """Whether these rows have every class, and enough groups, to be the only ones tested."""
    has_all = target.classes is None or len(target.take(rows).counts) == len(target.counts)
    return has_all and (groups is None or len(np.unique(groups[rows])) >= FEWEST_HELD_OUT_GROUPS)


def hold_out(
    model: TableModel, data: Dataset, rounds: list[list[Split]], verbose: bool
) -> list[HeldOut]:
    """Predict each fold's rows with a copy of the model that is fitted to the others."""
    folds = list(chain.from_iterable(rounds))
    parts = iter(_side_by_side(_test_fold, model, data, folds, "Testing" * verbose))
    return [_join(list(islice(parts, len(one)))) for one in rounds]


def _side_by_side(
    task: Callable[[TableModel, Dataset, Any], Any],
    model: TableModel,
    data: Dataset,
    items: Sequence[Any],
    label: str,
) -> list[Any]:
    """One fit of a small table cannot keep several cores busy, so each core takes whole fits."""
    cores, results = count_threads(model.n_jobs), []
    is_small = len(data.cells) <= FORKED_ROWS and data.cells.numbers.size <= FORKED_CELLS
    forks = is_small and cores > 1 and model.device == "cpu" and forking.is_allowed()
    model = clone(model).set_params(n_jobs=1) if forks else model
    with (
        forking.mapping(partial(task, model, data), items, cores * forks) as found,
        progress_bar(label, len(items), shown=bool(label)) as advance,
    ):
        for result in found:
            results.append(result)
            if advance:
                advance(1)
    return results


def _join(parts: list[HeldOut]) -> HeldOut:
    order = np.argsort(np.concatenate([part.rows for part in parts]))
    rows, predictions, probabilities = (
        None if field[0] is None else np.concatenate(field)[order]
        for field in zip(*parts, strict=True)
    )
    return HeldOut(rows, predictions, probabilities)  # type: ignore[arg-type]


def _test_fold(model: TableModel, data: Dataset, fold: Split) -> HeldOut:
    target, (train, test) = data.target, fold
    if not can_fit(target, train):
        raise ValueError(
            f"The groups leave only the class {quote(target.values[train[0]])} to learn from in "
            "one fold. Each class has to come from several groups."
        )
    groups = None if data.groups is None else data.groups[train]
    model = clone(model)
    model.fit_cells(data.cells.take(train), target.take(train), groups)
    cells = data.cells.take(test)
    if target.classes is None:
        return HeldOut(test, model.predict(cells), None)
    probabilities = np.zeros((len(test), len(target.classes)))
    probabilities[:, np.searchsorted(target.classes, model.classes_)] = model.predict_proba(cells)
    return HeldOut(test, np.searchsorted(target.classes, model.predict(cells)), probabilities)


def permutation_p_value(
    model: TableModel, data: Dataset, observed: HeldOut, count: int, verbose: bool
) -> float:
    """How often one round of the same procedure scores as well on shuffled targets."""
    to_match = score_rounds([observed], data.target, data.groups, model.seed).value
    seeds = np.random.SeedSequence(model.seed).spawn(count)
    scores = _side_by_side(_score_shuffled, model, data, seeds, "Shuffling" * verbose)
    return (1 + sum(score >= to_match - 1e-12 for score in scores)) / (1 + count)


def _score_shuffled(model: TableModel, data: Dataset, seed: np.random.SeedSequence) -> float:
    target = data.target.take(shuffle_rows(data.target, data.groups, np.random.default_rng(seed)))
    folds = Plan.of(target, data.groups, model.seed).rounds[0]
    held_out = _join([_test_fold(model, replace(data, target=target), fold) for fold in folds])
    return score_rounds([held_out], target, data.groups, model.seed).value


def shuffle_rows(target: Target, groups: Indices | None, generator: np.random.Generator) -> Indices:
    """The row whose target each row takes. A target that belongs to a group moves with it."""
    n = len(target.numbers)
    if groups is None:
        return generator.permutation(n)
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    if (target.numbers == target.numbers[firsts][members]).all():
        return generator.permutation(firsts)[members]
    sources = np.empty(n, np.int64)
    sources[np.argsort(groups, kind="stable")] = np.lexsort((generator.random(n), groups))
    return sources
