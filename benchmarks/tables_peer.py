"""The nested search of `widemargin fit`, written with scikit-learn, for `benchmarks.tables`.

It does what ours does and no more: an inner search shares its preprocessing, and only the chosen
setting is fitted with probabilities. It uses every core, and writes no report.
"""

import json
import sys
from pathlib import Path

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


def fit(X: pd.DataFrame, y: np.ndarray, search: dict) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    texts = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    preprocessing = make_column_transformer(
        (numbers, X.select_dtypes("number").columns), remainder=texts
    )
    features = preprocessing.fit_transform(X)
    balance = "balanced" if search["metric"] == "balanced_accuracy" else None
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    grid = GridSearchCV(
        SVC(class_weight=balance, cache_size=1024),
        search["grids"],
        scoring=search["metric"],
        cv=folds,
        n_jobs=-1,
        refit=False,
    ).fit(features, y)
    best = SVC(cache_size=1024, **grid.best_params_)
    model = CalibratedClassifierCV(best, cv=folds, ensemble=False, n_jobs=-1)
    model.fit(features, y, sample_weight=compute_sample_weight(balance, y))
    return make_pipeline(preprocessing, model)


def main() -> None:
    X, search = pd.read_csv(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    y = X.pop(search["target"]).to_numpy()
    scores = []
    for folds in search["rounds"]:
        predictions = np.empty_like(y)
        for test in folds:
            train = np.setdiff1d(np.arange(len(y)), test)
            predictions[test] = fit(X.iloc[train], y[train], search).predict(X.iloc[test])
        scores.append(getattr(metrics, f"{search['metric']}_score")(y, predictions))
    fit(X, y, search)
    print(json.dumps({"score": np.mean(scores)}))


if __name__ == "__main__":
    main()
