"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns the axes."""

from widemargin.plot.convergence import plot_convergence
from widemargin.plot.descent import plot_gradient_descent, plot_path, plot_tangent

__all__ = ["plot_convergence", "plot_gradient_descent", "plot_path", "plot_tangent"]
