"""The one place that knows which engines there are."""

from widemargin.arrays import Data
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.interface import Engine, Resources
from widemargin.engines.mapped import MappedEngine
from widemargin.kernels import Kernel, Linear


def make_engine(kernel: Kernel, X: Data, resources: Resources) -> Engine:
    if vectorise := kernel.vectoriser(X):
        return MappedEngine(make_engine(Linear(), vectorise(X), resources), vectorise)
    return CpuEngine(kernel, X, resources)
