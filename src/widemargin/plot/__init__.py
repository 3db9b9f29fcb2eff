"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns the axes."""

from widemargin.plot.boundary import plot_boundary
from widemargin.plot.convergence import plot_convergence
from widemargin.plot.descent import plot_gradient_descent, plot_path, plot_tangent
from widemargin.plot.gap import plot_gap
from widemargin.plot.margins import plot_margins
from widemargin.plot.search import plot_search

__all__ = [
    "plot_boundary",
    "plot_convergence",
    "plot_gap",
    "plot_gradient_descent",
    "plot_margins",
    "plot_path",
    "plot_search",
    "plot_tangent",
]
