"""Inner products and distances between a graph's rows and fixed vectors, dense or sparse."""

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, as_dense
from widemargin.io.onnx.graph import Tensor, check_size

#: ONNX has no sparse product. Gathering and scattering costs about as much for an entry as a dense
#: product does for fifty, so only vectors that are emptier than this stay sparse.
SPARSE_BELOW = 0.02


class DenseVectors:
    def __init__(self, vectors: Data) -> None:
        self.entries = vectors.shape[0] * vectors.shape[1]
        check_size(8 * self.entries)
        self.matrix = as_dense(vectors)
        #: The numbers that `products` holds at once for each row.
        self.width = len(self.matrix)

    def products(self, X: Tensor, factor: float = 1.0) -> Tensor:
        return X @ (factor * self.matrix.T)

    def distances(self, X: Tensor) -> Tensor:
        """‖x − z‖₁, which holds `entries` numbers at once for each row."""
        return self._differences(X).apply("ReduceL1", [2], keepdims=0)

    def squared_distances(self, X: Tensor) -> Tensor:
        return self._differences(X).apply("ReduceSumSquare", [2], keepdims=0)

    def minus(self, centre: Floats) -> "DenseVectors":
        return DenseVectors(self.matrix - centre)

    def _differences(self, X: Tensor) -> Tensor:
        return X.apply("Unsqueeze", [1]) - self.matrix


class SparseVectors:
    def __init__(self, vectors: Data) -> None:
        self.matrix = sparse.csr_array(vectors)
        self.entries = self.width = max(self.matrix.nnz, vectors.shape[0])

    def products(self, X: Tensor, factor: float = 1.0) -> Tensor:
        return self._sum_by_vector(X.take(self.matrix.indices) * (factor * self.matrix.data))

    def distances(self, X: Tensor) -> Tensor:
        """‖x‖₁, corrected in the columns where a vector has an entry."""
        met = X.take(self.matrix.indices)
        changes = (met - self.matrix.data).apply("Abs") - met.apply("Abs")
        return X.apply("ReduceL1", [1]) + self._sum_by_vector(changes)

    def minus(self, centre: Floats) -> "SparseVectors":
        ones = sparse.csr_array(np.ones((self.matrix.shape[0], 1)))
        return SparseVectors(self.matrix - ones @ sparse.csr_array(centre[None]))

    def _sum_by_vector(self, terms: Tensor) -> Tensor:
        zeros = terms.repeat_for_rows(np.zeros(self.matrix.shape[0]))
        owners = terms.repeat_for_rows(self.matrix.tocoo().row)
        return zeros.apply("ScatterElements", owners, terms, axis=1, reduction="add")


Vectors = DenseVectors | SparseVectors


def hold(vectors: Data) -> Vectors:
    """Choose the form in which a graph keeps these vectors."""
    count, length = vectors.shape
    is_sparse = sparse.issparse(vectors) and 0 < vectors.nnz < SPARSE_BELOW * count * length
    return SparseVectors(vectors) if is_sparse else DenseVectors(vectors)
