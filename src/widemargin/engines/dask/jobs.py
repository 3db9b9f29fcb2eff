"""Many small problems, such as pairs of classes, go to the workers whole.

Spread over all the shards, each would spend more on its messages than on its arithmetic.
"""

import operator
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.engines.cpu.engine import gather_batches
from widemargin.engines.dask.actors import Actors
from widemargin.engines.dask.chunks import explaining_lost_rows
from widemargin.engines.dask.client import WorkerLost, list_workers, released
from widemargin.engines.dask.job import Job
from widemargin.engines.dask.state import EXACT
from widemargin.engines.interface import Measures, Outcome, Resources, State
from widemargin.engines.remote import RemoteRows
from widemargin.kernels import Kernel
from widemargin.problem import Batch, DualProblem, Subproblem
from widemargin.threads import Workers


class Jobs:
    """Each worker takes one job at a time, and a thread of the client steers it."""

    def __init__(self, kernel: Kernel, X: RemoteRows, resources: Resources) -> None:
        self.kernel, self.X, self.resources = kernel, X, resources
        self.threads = Workers(X.cluster.n_shards)
        self._busy: Counter[str] = Counter()
        self._lock = threading.Lock()

    def run(
        self, jobs: Sequence[Sequence[DualProblem]], solve: Callable[[Batch, State], list[Outcome]]
    ) -> list[Outcome]:
        def run_job(problems: Sequence[DualProblem]) -> list[Outcome]:
            rows = np.unique(np.concatenate([problem.rows for problem in problems]))
            found: dict[int, Outcome] = {}
            with closing(JobState(self, rows)) as state:
                for numbers in gather_batches(problems, together=state.start()):
                    state.load(batch := Batch.of([problems[number] for number in numbers]))
                    found.update(zip(numbers, solve(batch, state), strict=True))
            return [found[number] for number in range(len(problems))]

        return [one for outcomes in self.threads.distribute(run_job, jobs) for one in outcomes]

    def engage(self) -> tuple[str, int]:
        """Return the address and the threads of the worker with the fewest jobs."""
        workers = list_workers(self.X.cluster.client)
        with self._lock:
            address = min(workers, key=self._busy.__getitem__)
            self._busy[address] += 1
        return address, workers[address]

    def dismiss(self, address: str) -> None:
        with self._lock:
            self._busy[address] -= 1


class JobState(Actors):
    """Stands in for the CPU engine's state on a worker. A round here is several of that one's."""

    _targets: Floats
    _steps: Indices
    #: The measures for `_targets`, while they are up to date.
    _measures: Measures | None

    def __init__(self, jobs: Jobs, rows: Indices) -> None:
        super().__init__(jobs.X.cluster.client)
        self._jobs, self._rows, self._cluster = jobs, rows, jobs.X.cluster
        self._places = self._cluster.split(jobs.X.names[rows])
        self._address: str | None = None
        self._batch: Batch | None = None

    def start(self) -> bool:
        """Return whether the job's problems may share a batch."""
        with suppress(WorkerLost):  # The call below recovers.
            self._recover()
        return self._call(Job.is_compiled)

    def load(self, batch: Batch) -> None:
        # The job has its rows shard by shard.
        position = np.argsort(np.concatenate(self._places))
        rows = batch.rows._replace(items=position[np.searchsorted(self._rows, batch.rows.items)])
        self._batch, batch = None, replace(batch, rows=rows)
        self.roundoff, self.magnitudes = self._call(Job.load, batch)
        self._begin(batch)

    def select(self, targets: Floats) -> Measures:
        if self._measures is None or not np.array_equal(targets, self._targets):
            self._measures, self._targets = self._forward("select", targets), targets
        return self._measures._replace(steps=self._steps)

    def solve(self, max_steps: int) -> None:
        self._measures, self._beta = self._call(Job.descend, self._targets, self._steps, max_steps)
        self._steps[:] = self._measures.steps

    def update(self) -> None:
        """The worker has done it."""

    def improve_free(self, problem: int, method: Callable[[Subproblem], Floats]) -> None:
        self._forward("improve_free", problem, method)

    def fetch(self) -> tuple[Floats, Floats]:
        self._beta, gradient = self._forward("fetch")
        return self._beta, gradient

    def refresh(self, variables: Indices) -> Floats:
        return self._forward("refresh", variables)

    def reload(self, batch: Batch, gradient: Floats) -> None:
        assert self._batch is not None
        batch = replace(batch, rows=self._batch.rows)
        self._forward("reload", batch, gradient)
        self._begin(batch)

    def sharpen(self) -> None:
        self.roundoff = EXACT
        self._forward("sharpen")

    def close(self) -> None:
        super().close()
        if self._address:
            self._jobs.dismiss(self._address)
        self._address = None

    def _begin(self, batch: Batch) -> None:
        self._batch, self._beta = batch, batch.start
        self._steps = np.zeros(len(batch.sizes), np.int64)
        self._measures = None

    def _forward(self, name: str, *arguments: Any) -> Any:
        self._measures = None
        return self._call(Job.forward, name, *arguments)

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return self.persevere(lambda: self.ask(method, *arguments)[0])

    def _check_futures(self) -> None:
        self._jobs.threads.check()  # Another thread's error, or Ctrl-C, ends this one too.
        super()._check_futures()

    def _recover(self) -> None:
        """Have Dask bring the rows together on a worker, and go on there from the client's β."""
        self.close()
        jobs, client, cluster = self._jobs, self.client, self._cluster
        self._address, threads = jobs.engage()
        rows = jobs.X.names[self._rows] // cluster.n_shards
        with explaining_lost_rows():
            homes = cluster.locate_rows()
            parts = [
                client.submit(operator.getitem, shard, rows[own], workers=[home], pure=False)
                for shard, own, home in zip(cluster.rows, self._places, homes, strict=True)
            ]
            arguments = parts, jobs.kernel, replace(jobs.resources, n_jobs=threads)
            with released(parts):
                job = client.submit(
                    Job, *arguments, actor=True, workers=[self._address], pure=False
                )
            self._adopt([job], needed=[*homes, self._address])
        if self._batch is not None:
            self.ask(Job.resume, self._batch, self._beta, self.roundoff == EXACT)
