"""`widemargin fit`: a table in, a cross-validated score and a certificate out."""

from pathlib import Path
from typing import Annotated

import typer

FOLDS = 5


def fit(
    file: Annotated[Path, typer.Argument(help="A CSV file of numbers, with a header.")],
    target: Annotated[str, typer.Option(help="The column that holds the classes.")],
) -> None:
    """Standardise a table, fit an SVM, and print its cross-validated score and certificate."""
    import pandas as pd
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from widemargin import SVC

    table = pd.read_csv(file)
    if target not in table:
        raise ValueError(f"{file} has no column {target!r}.")
    X, y = table.drop(columns=target), table[target]
    model = make_pipeline(StandardScaler(), SVC())
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    score = cross_val_score(model, X, y, cv=folds, error_score="raise").mean()
    proof = model.fit(X, y)[-1].certificate_
    print(f"Accuracy: {score:.1%} ({FOLDS}-fold cross-validation)")
    print(f"Certificate: gap {proof.gap:.1e}, violation {proof.violation:.1e}; {proof.reason}")
