"""Seeded synthetic data for the five kernel estimators."""

import numpy as np

import widemargin

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def build(name, **parameters):
    return getattr(widemargin, name)(**parameters)


def sample(name, n_rows, n_columns=6, n_classes=2, seed=0):
    """Rows, and the kind of target that the named estimator takes. The classes overlap."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    signal = X[:, 0] * X[:, 1] + 2 * np.sin(X[:, 2]) + 0.3 * rng.normal(size=n_rows)
    if name == "OneClassSVM":
        return X, None
    if name.endswith("SVR"):
        return X, signal
    return X, np.argsort(np.argsort(signal)) * n_classes // n_rows


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
