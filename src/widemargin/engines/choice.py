"""The one place that knows which engines there are."""

import warnings
from importlib.util import find_spec

from widemargin.arrays import Data, count_rows
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.interface import Engine, Resources
from widemargin.engines.mapped import MappedEngine
from widemargin.engines.remote import RemoteRows
from widemargin.kernels import Domain, Kernel, Linear, Precomputed

#: device="auto" takes a card from this many multiply-adds for the whole kernel matrix. Below it,
#: the CPU is done before PyTorch has started.
WORTH_A_CARD = 1e12


class DeviceError(ValueError, RuntimeError):
    """The device that was asked for cannot be used."""


def make_engine(
    kernel: Kernel, X: Data, resources: Resources, n_queries: int | None = None
) -> Engine:
    """Return an engine for a fit on X or, given `n_queries`, for deciding so many rows by it."""
    if isinstance(X, RemoteRows):
        from widemargin.engines.dask.engine import DaskEngine

        return DaskEngine(kernel, X, resources)
    if vectorise := kernel.vectoriser(X):
        return MappedEngine(make_engine(Linear(), vectorise(X), resources, n_queries), vectorise)
    if not _takes_card(kernel, X, resources.device, n_queries):
        return CpuEngine(kernel, X, resources)
    from widemargin.engines.cuda import CudaEngine

    return CudaEngine(kernel, X, resources.device.replace("auto", "cuda"))


def _takes_card(kernel: Kernel, X: Data, device: str, n_queries: int | None) -> bool:
    is_stored, is_numeric = isinstance(kernel, Precomputed), kernel.domain == Domain.POINTS
    if device == "cpu" or (is_stored and n_queries is not None):  # No kernel value is left to make.
        return False
    if device == "auto":
        if not is_numeric or hasattr(X, "nnz"):  # The CPU skips zeros, and the card does not.
            return False
        work = count_rows(X) * (n_queries or count_rows(X)) * (X.shape[1] + 12)
        return work >= WORTH_A_CARD and _obstacle("cuda") is None
    if not (is_numeric or is_stored):
        raise DeviceError(f"device={device!r} runs only the built-in kernels; set device='cpu'.")
    if (obstacle := _obstacle(device)) is None:
        return True
    if n_queries is None:
        raise DeviceError(f"device={device!r} {obstacle}, or set device='cpu'.")
    # A model that was fitted on a card has to work wherever it is taken.
    warnings.warn(
        f"Predicting on the CPU, as device={device!r} {obstacle}, or set device='cpu'.",
        stacklevel=2,
    )
    return False


def _obstacle(device: str) -> str | None:
    """What keeps this card from being used, and the remedy."""
    if not (find_spec("torch") and find_spec("triton")):
        return "needs PyTorch and Triton: install widemargin with its `cuda` extra"
    from widemargin.engines.cuda.card import count_cards

    if not (count := count_cards()):
        return "finds no GPU: check the NVIDIA driver, and that PyTorch is a CUDA build"
    if int(device.partition(":")[2] or 0) >= count:
        return f"is past the last GPU: choose one from 'cuda:0' to 'cuda:{count - 1}'"
    return None
