"""The CPU engine: Numba loops and BLAS on a pool of threads."""

from widemargin.engines.cpu.engine import CpuEngine

__all__ = ["CpuEngine"]
