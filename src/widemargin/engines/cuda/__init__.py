"""The GPU engine: PyTorch for memory and float64 products, Triton for the steps of a round."""

from widemargin.engines.cuda.engine import CudaEngine

__all__ = ["CudaEngine"]
