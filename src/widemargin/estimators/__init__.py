"""The scikit-learn contract: validate, formulate, solve, store, predict."""
