"""A model as plain data, and as the lines that the command line prints."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from widemargin.workflow.model import TableModel
from widemargin.workflow.text import count_of, quote, quote_some

MEASURES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "r2": "R-squared",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
}
_SETTINGS = "C", "nu", "gamma", "degree", "epsilon"
MOST_CLASSES_SHOWN = 12

Description = Mapping[str, Any]


def describe_model(model: Any) -> dict[str, Any]:
    """What there is to know about any estimator of ours, in values that JSON can hold."""
    if not isinstance(model, TableModel) or not hasattr(model, "estimator_"):
        return _describe_estimator(getattr(model, "best_estimator_", model))
    record = model.preprocessing_
    return {
        "task": model.task,
        "target": model.target_,
        **model.record_,
        **_describe_estimator(model.estimator_),
        "id_column": model.id_column_,
        "columns": record.columns,
        "categories": {e.column: sorted(e.categories + e.others) for e in record.encodings},
    }


def _describe_estimator(model: Any) -> dict[str, Any]:
    parameters = model.get_params(deep=False)
    kernel = parameters.get("kernel", "linear")
    unused = {"linear": {"gamma", "degree"}, "poly": set()}.get(str(kernel), {"degree"})
    names = [name for name in _SETTINGS if name in parameters.keys() - unused]
    description: dict[str, Any] = {
        "estimator": type(model).__name__,
        "kernel": " ".join(str(kernel).split()),
        "parameters": {name: np.asarray(parameters[name]).item() for name in names},
    }
    if hasattr(model, "classes_"):
        description["classes"] = model.classes_.tolist()
    if hasattr(model, "n_features_in_"):
        description["features"] = model.n_features_in_
    if hasattr(model, "feature_names_in_"):
        description["columns"] = model.feature_names_in_.tolist()
    if hasattr(model, "support_"):
        description["support_vectors"] = len(model.support_)
    if hasattr(model, "certificate_"):
        proof = asdict(model.certificate_)
        description["certificate"] = {
            name: np.asarray(value).item() for name, value in proof.items() if name != "problems"
        }
    return description


def summarise(description: Description) -> str:
    lines = []
    if "score" in description:
        lines += [_describe_data(description), *(f"Note: {n}" for n in description["notes"])]
    elif "classes" in description:
        lines.append(f"Classes: {quote_some(description['classes'], MOST_CLASSES_SHOWN)}")
    lines.append(f"Model: {describe_setting(description)}")
    if "score" in description:
        lines += _describe_score(description)
    if proof := description.get("certificate"):
        lines.append(
            f"Certificate: gap {proof['gap']:.1e}, violation {proof['violation']:.1e}; "
            f"{'' if proof['converged'] else 'NOT CONVERGED: '}{proof['reason']}"
        )
    return "\n".join(lines)


def show(measure: str, value: float) -> str:
    if measure.endswith("accuracy"):
        return f"{value:.1%}"
    if measure == "r2":
        return f"{value:.3f}"
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"


def describe_setting(description: Description) -> str:
    parts = [f"{description['estimator']} with the {description['kernel']} kernel"]
    for name, value in description["parameters"].items():
        parts.append(f"{name}={value}" if isinstance(value, str) else f"{name}={value:.4g}")
    sizes = {"features": "feature", "support_vectors": "support vector"}
    counts = [count_of(description[key], noun) for key, noun in sizes.items() if key in description]
    return "; ".join([", ".join(parts), *counts])


def _describe_data(description: Description) -> str:
    rows, columns = description["rows"], description["columns_considered"]
    line = (
        f"Task: {description['task']} of {quote(description['target'])}, from "
        f"{count_of(rows, 'row')} and {count_of(columns, 'column')}"
    )
    if description["class_counts"]:
        sizes = zip(description["classes"], description["class_counts"], strict=True)
        named = [f"{quote(label)} ({count:,})" for label, count in sizes]
        more = len(named) - MOST_CLASSES_SHOWN
        line += f"\nClasses: {', '.join(named[:MOST_CLASSES_SHOWN])}"
        line += f" and {more} more" if more > 0 else ""
    if categories := description["categories"]:
        line += f"\nRead as categories: {quote_some(categories, MOST_CLASSES_SHOWN)}"
    return line


def _describe_score(description: Description) -> list[str]:
    score = description["score"]
    metric = score["metric"]
    value, low, high, baseline = (
        show(metric, score[key]) for key in ("value", "low", "high", "baseline")
    )
    grouped = f", by {quote(description['group'])}" if description["group"] else ""
    others = [f"{MEASURES[name]} {show(name, other)}" for name, other in score["others"].items()]
    lines = [
        f"{MEASURES[metric].capitalize()}: {value} (95% interval {low} to {high}; "
        f"{description['validation']}{grouped})",
        f"Always guessing: {baseline}"
        + ("" if score["low"] > score["baseline"] else ", and the model is not clearly better"),
        f"Also: {', '.join(others)}",
    ]
    if description["p_value"] is not None:
        shuffles = count_of(description["permutations"], "permutation")
        lines.append(f"p-value: {description['p_value']:.3g} ({shuffles})")
    return lines
