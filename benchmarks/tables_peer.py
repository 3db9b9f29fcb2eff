"""The nested search of `widemargin fit`, written with scikit-learn, for `benchmarks.tables`.

It is handed the outer folds, and the grid that each of our searches came to. Like ours, an inner
search shares its preprocessing, and only the chosen setting is fitted with probabilities. It uses
every core and saves its model, but writes no report.
"""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight


def fit(X: pd.DataFrame, y: np.ndarray, grid: list[dict], metric: str) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    texts = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    preprocessing = make_column_transformer(
        (numbers, X.select_dtypes("number").columns), remainder=texts
    )
    features = preprocessing.fit_transform(X)
    balance = "balanced" if metric == "balanced_accuracy" else None
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(
        SVC(class_weight=balance, cache_size=1024),
        grid,
        scoring=metric,
        cv=folds,
        n_jobs=-1,
        refit=False,
    ).fit(features, y)
    best = SVC(cache_size=1024, **search.best_params_)
    model = CalibratedClassifierCV(best, cv=folds, ensemble=False, n_jobs=-1)
    model.fit(features, y, sample_weight=compute_sample_weight(balance, y))
    return make_pipeline(preprocessing, model)


def test(X: pd.DataFrame, y: np.ndarray, fold: dict, metric: str) -> np.ndarray:
    train = np.setdiff1d(np.arange(len(y)), fold["test"])
    model = fit(X.iloc[train], y[train], fold["grid"], metric)
    return model.classes_[model.predict_proba(X.iloc[fold["test"]]).argmax(axis=1)]


def main() -> None:
    table, plan = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    X, metric = pd.read_csv(table), plan["metric"]
    y = X.pop(plan["target"]).to_numpy()
    scores = []
    for folds in plan["rounds"]:
        truth = np.concatenate([y[fold["test"]] for fold in folds])
        predictions = np.concatenate([test(X, y, fold, metric) for fold in folds])
        scores.append(getattr(metrics, f"{metric}_score")(truth, predictions))
    joblib.dump(fit(X, y, plan["grid"], metric), table.with_suffix(".joblib"))
    print(json.dumps({"score": np.mean(scores)}))


if __name__ == "__main__":
    main()
