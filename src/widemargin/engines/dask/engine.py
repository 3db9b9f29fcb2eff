"""Problems over rows that stay on a cluster: size their blocks, and load them batch by batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from widemargin.arrays import Floats
from widemargin.engines.dask.gradient import Sizes
from widemargin.engines.dask.jobs import Jobs
from widemargin.engines.dask.state import DaskState
from widemargin.engines.interface import Accuracy, Outcome, Resources, State
from widemargin.engines.remote import RemoteRows, at_hand
from widemargin.kernels import Kernel
from widemargin.problem import Batch, DualProblem, Expansion

#: A block is this share of its problem, within these sizes. Larger ones mean fewer rounds, but the
#: workers wait while the client solves them. Past the ceiling, a round's bytes do not grow with n.
BLOCK_SHARE, BLOCK_SIZES = 1 / 8, (1024, 4096)
#: The most that the rows of a block above the smallest size take, which keeps its messages short.
BLOCK_BYTES = 12 << 20
#: Rows of more bytes than this take longer to send than to look up. Each process keeps this many
#: blocks of them, within this share of `cache_size`.
WIDE_ROW_BYTES, KEPT_BLOCKS, KEPT_SHARE_OF_CACHE = 400, 8, 0.5
#: Problems share their rounds until their blocks' rows fill this many bytes, or they have this
#: many variables, of which the client holds a few numbers each.
BATCH_BYTES, BATCH_VARIABLES = 32 << 20, 1 << 20
#: Problems go to the workers whole if there are this many for each worker, so that all keep busy,
#: and the rows of each fit in this share of `cache_size`.
PROBLEMS_A_WORKER, JOB_SHARE_OF_CACHE = 2, 0.25
#: A job takes this much of a worker's share of what is left, so that the workers end together.
JOB_SHARE_OF_REST = 0.5
#: A job takes its next problem from among this many.
CANDIDATES = 64


class DaskEngine:
    def __init__(self, kernel: Kernel, X: RemoteRows, resources: Resources) -> None:
        self._kernel, self._X, self._resources = kernel, X, resources

    def run(
        self, problems: Sequence[DualProblem], solve: Callable[[Batch, State], list[Outcome]]
    ) -> list[Outcome]:
        cluster, outcomes = self._X.cluster, []
        if jobs := self._cut_into_jobs(problems):
            cut = [[problems[k] for k in job] for job in jobs]
            found = Jobs(self._kernel, self._X, self._resources).run(cut, solve)
            return [found[place] for place in np.argsort(np.concatenate(jobs))]
        shares = [_share_of_batch(len(one.rows), cluster.row_bytes) for one in problems]
        for some in _runs(problems, shares):
            batch = Batch.of(some)
            named = batch.rows._replace(items=self._X.names[batch.rows.items])
            sizes = self._sizes(batch)
            state = DaskState(
                replace(batch, rows=named), cluster, self._kernel, self._resources, sizes
            )
            outcomes += solve(batch, state)
        return outcomes

    def decide(self, X: RemoteRows, expansion: Expansion, accuracy: Accuracy) -> Floats:
        """The support vectors travel, and the rows of X stay where they are."""
        model = self._kernel, at_hand(self._X), expansion, accuracy
        cluster = X.cluster
        return cluster.persevere(
            lambda: cluster.gather(X.names, lambda shard, rows: shard.decide(rows, *model))
        )

    def _sizes(self, batch: Batch) -> Sizes:
        row_bytes, cache = self._X.cluster.row_bytes, self._resources.cache_size * 2**20
        block = _block_size(batch.sizes.max(), row_bytes)
        kept = min(KEPT_BLOCKS * block * len(batch.sizes), KEPT_SHARE_OF_CACHE * cache / row_bytes)
        return Sizes(block, int(kept) if row_bytes > WIDE_ROW_BYTES else 0)

    def _cut_into_jobs(self, problems: Sequence[DualProblem]) -> list[list[int]] | None:
        cluster = self._X.cluster
        sizes = np.array([len(problem.rows) for problem in problems])
        most = JOB_SHARE_OF_CACHE * self._resources.cache_size * 2**20 / cluster.row_bytes
        if len(sizes) < PROBLEMS_A_WORKER * cluster.n_shards or sizes.max() > most:
            return None
        share = JOB_SHARE_OF_REST / cluster.n_shards
        return list(_share_rows(problems, self._X.shape[0], most, share))


def _share_rows(
    problems: Sequence[DualProblem], n_rows: int, most_rows: float, share: float
) -> Iterator[list[int]]:
    """Number the problems of each job. Rows have to travel, so it takes those that add few."""
    left = list(range(len(problems)))
    while left:
        job: list[int] = []
        most_variables = share * sum(len(problems[k].rows) for k in left)
        is_new, rows, variables = np.ones(n_rows, bool), 0, 0
        while left:
            added = [np.count_nonzero(is_new[problems[k].rows]) for k in left[:CANDIDATES]]
            best = int(np.argmin(added)) if job else 0
            own = problems[left[best]].rows
            rows, variables = rows + int(added[best]), variables + len(own)
            if job and (rows > most_rows or variables > most_variables):
                break
            job.append(left.pop(best))
            is_new[own] = False
        yield job


def _block_size(n_variables: int, row_bytes: float) -> int:
    smallest, largest = BLOCK_SIZES
    return int(max(min(BLOCK_SHARE * n_variables, largest, BLOCK_BYTES / row_bytes), smallest))


def _share_of_batch(n_variables: int, row_bytes: float) -> float:
    block_bytes = min(_block_size(n_variables, row_bytes), n_variables) * row_bytes
    return max(block_bytes / BATCH_BYTES, n_variables / BATCH_VARIABLES)


def _runs(problems: Sequence[DualProblem], shares: Iterable[float]) -> Iterator[list[DualProblem]]:
    """Consecutive problems whose shares add up to at most 1, or one whose share is more."""
    run: list[DualProblem] = []
    filled = 0.0
    for problem, share in zip(problems, shares, strict=True):
        if run and filled + share > 1:
            yield run
            run, filled = [], 0.0
        run.append(problem)
        filled += share
    if run:
        yield run
