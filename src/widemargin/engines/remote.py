"""Rows that stay on a cluster, with as much of a matrix's manner as a fit needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from widemargin.arrays import Data, Floats, Indices

if TYPE_CHECKING:
    from widemargin.engines.dask.cluster import Cluster


def is_dask(X: Any) -> bool:
    """Whether X is one of Dask's collections, told without importing Dask."""
    return type(X).__module__.startswith("dask.")


@dataclass(frozen=True)
class RemoteRows:
    cluster: "Cluster"
    #: Which of the cluster's rows these are.
    names: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.names), self.cluster.n_columns

    def __getitem__(self, rows: Indices) -> "RemoteRows":
        return RemoteRows(self.cluster, self.names[rows])

    def __matmul__(self, vector: Floats) -> Floats:
        return self.cluster.map_rows(lambda X: X @ vector, self.names)


def at_hand(X: Data) -> Data:
    """X itself, or its rows brought over from the cluster."""
    if not isinstance(X, RemoteRows):
        return X
    return X.cluster.persevere(lambda: X.cluster.gather(X.names))
