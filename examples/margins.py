"""From the margin through the primal, the dual and the kernel trick to the soft margin.

python examples/margins.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_circles, make_moons

from widemargin import SVC, LinearSVC, margins
from widemargin.kernels import RBF, Linear, Polynomial
from widemargin.plot import plot_boundary, plot_convergence, plot_gap, plot_margins

FOUR = np.array([[0, 0], [-1, 0], [2, 2], [3, 3]]), np.array([-1, -1, 1, 1])
BLOBS = make_blobs(60, centers=[[-2, -1], [2, 1]], cluster_std=0.55, random_state=4)


def panels(count):
    figure = Figure(figsize=(11, 4.2 * count // 2), layout="constrained")
    return figure, figure.subplots(count // 2, 2).ravel()


def margin():
    figure, (left, right) = panels(2)
    model = SVC(kernel=Linear(), C=np.inf).fit(*FOUR)
    found = margins(model, *FOUR)
    print(f"margin: {found.margin:.4f}, with functional margins {found.functional.round(4)}")
    plot_boundary(model, *FOUR, title="The widest street", ax=left).set_aspect("equal")
    plot_margins(model, *FOUR, kind="geometric", title="Each row's distance from it", ax=right)
    return figure


def primal():
    """With C above every α, the hinge loss of the optimum is zero: it is the hard margin."""
    figure, (left, right) = panels(2)
    exact = SVC(kernel=Linear(), C=np.inf).fit(*BLOBS)
    descended = LinearSVC(loss="hinge", C=1, solver="gd", tol=1e-3).fit(*BLOBS)
    optimum = exact.certificate_.primal
    print(f"primal: ½‖w‖² = {optimum:.4f}; descent reaches {descended.certificate_.primal:.4f}")
    plot_boundary(exact, *BLOBS, title="The least ‖w‖ that keeps every row outside", ax=left)
    plot_convergence(descended.history_, optimum=optimum, title="Descending the primal", ax=right)
    return figure


def dual():
    figure, (left, right) = panels(2)
    model = SVC(kernel=Linear(), C=np.inf).fit(*BLOBS)
    alpha = np.zeros(len(BLOBS[1]))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    print(f"dual: {model.certificate_.dual:.4f}, from {np.count_nonzero(alpha)} support vectors")
    left.stem(margins(model, *BLOBS).functional, alpha, basefmt="k-")
    left.set(xlabel="functional margin, y f(x)", ylabel="α", title="Only rows on the margin count")
    X, y = make_moons(2000, noise=0.25, random_state=0)
    plot_gap(SVC().fit(X, y), X, y, title="The dual closes in on the primal: 2,000 rows", ax=right)
    return figure


def kernel_trick():
    figure, (left, right) = panels(2)
    X, y = make_circles(100, noise=0.07, factor=0.45, random_state=0)
    kernel = Polynomial(degree=2)
    features = kernel.feature_map(X)
    curved, flat = SVC(kernel=kernel, C=np.inf).fit(X, y), SVC(kernel=Linear(), C=np.inf)
    difference = curved.decision_function(X) - flat.fit(features, y).decision_function(features)
    print(f"kernel trick: the two models differ by {np.abs(difference).max():.4f}")
    plot_boundary(curved, X, y, title="K = (x·z)² on the rows", ax=left).get_legend().remove()
    plot_boundary(flat, features, y, title="K = x·z on φ(x) = (x₁², √2 x₁x₂, x₂²)", ax=right)
    return figure


def soft_margin():
    figure, axes = panels(4)
    X, y = make_moons(150, noise=0.25, random_state=0)
    for C, top, bottom in zip((0.3, 100), axes[:2], axes[2:], strict=True):
        model = SVC(kernel=RBF(1), C=C).fit(X, y)
        found = margins(model, X, y)
        print(f"soft margin: C = {C} gives width {found.width:.4f}, slack {found.slack.sum():.4f}")
        plot_boundary(model, X, y, title=f"C = {C}", ax=top)
        plot_margins(model, X, y, ax=bottom)
    return figure


def main(folder="figures"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for step in margin, primal, dual, kernel_trick, soft_margin:
        step().savefig(Path(folder) / f"svm-{step.__name__.replace('_', '-')}.png", dpi=80)
    print(f"The figures are in {folder}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
