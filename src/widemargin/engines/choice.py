"""The one place that knows which engines there are."""

from widemargin.arrays import Data
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.interface import Engine, Resources
from widemargin.kernels import Kernel


def make_engine(kernel: Kernel, X: Data, resources: Resources) -> Engine:
    return CpuEngine(kernel, X, resources)
