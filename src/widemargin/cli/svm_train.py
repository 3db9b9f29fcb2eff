"""`widemargin svm-train`: LIBSVM's program of that name, over the estimators."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from widemargin.cli import flags, process, terminal
from widemargin.io.atomic import check_outputs

if TYPE_CHECKING:
    from widemargin.io.libsvm.data import DataFile
    from widemargin.io.libsvm.training import Recipe

USAGE = "training_set_file [model_file]"
FLAGS = {
    **dict.fromkeys(["-s", "-t"], flags.below(5)),
    **dict.fromkeys(["-h", "-b"], flags.below(2)),
    **dict.fromkeys(["-c", "-m", "-e"], flags.POSITIVE),
    **dict.fromkeys(["-g", "-p", "-w*"], flags.NOT_NEGATIVE),
    "-d": flags.number("a whole number of 0 or more", lambda n: n >= 0, int),
    "-r": flags.NUMBER,
    "-n": flags.number("a number above 0 and at most 1", lambda x: 0 < x <= 1),
    "-v": flags.number("a number of folds, 2 or more", lambda n: n >= 2, int),
    "-q": flags.SWITCH,
}
#: The flags that are an estimator's parameters.
NAMES = {"-d": "degree", "-r": "coef0", "-c": "C", "-n": "nu", "-p": "epsilon", "-e": "tol"}
CACHE_SIZE = 100


def svm_train(words: list[str]) -> None:
    """Train on a LIBSVM data file and write a LIBSVM model, as svm-train does.

    \b
    -s type     0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
    -t kernel   0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed
    -d degree   of the polynomial kernel (3)
    -g gamma    of the kernel (1 / the largest index)
    -r coef0    of the polynomial and sigmoid kernels (0)
    -c cost     C, for -s 0, 3 and 4 (1)
    -n nu       for -s 1, 2 and 4 (0.5)
    -p epsilon  the tube's half-width, for -s 3 (0.1)
    -m size     the most megabytes of kernel values (100)
    -e tol      the largest gap and violation at the end (0.001)
    -h 0|1      whether to use shrinking (1)
    -b 0|1      whether to fit probabilities (0)
    -wi weight  multiplies C for the class with label i, for -s 0 (1)
    -v n        print the score of n-fold cross-validation, and write no model
    -q          print nothing about the fit
    """
    given, files = flags.parse(words, FLAGS, USAGE, range(1, 3))
    n_folds = dict(given).get("-v")
    output = files[1] if len(files) > 1 else f"{Path(files[0]).name}.model"
    check_outputs([None if n_folds else output], inputs=files[:1])
    process.import_scikit_learn_alone()
    from widemargin.io.libsvm.data import DataFile

    data = process.while_loading(lambda: DataFile.read(files[0]), "widemargin.io.libsvm.training")
    recipe = _recipe(given, data)
    recipe.check(data)
    _note_labels(recipe, data)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: terminal.warn(str(message))
        if n_folds:
            _cross_validate(recipe, data, n_folds)
        else:
            recipe.train(data).write(output)


def _recipe(given: list[tuple[str, Any]], data: "DataFile") -> "Recipe":
    from widemargin.io.libsvm.model_file import KERNEL_PARAMETERS, SVM_TYPES
    from widemargin.io.libsvm.training import Recipe

    options = dict(given)
    svm_type, probability = SVM_TYPES[options.get("-s", 0)], bool(options.get("-b"))
    if probability and svm_type == "one_class":
        raise ValueError("A one-class model has no probabilities: leave out -b 1.")
    parameters = {NAMES[flag]: value for flag, value in given if flag in NAMES} | {
        "gamma": options.get("-g") or 1 / max(data.X.shape[1] - 1, 1),
        "cache_size": options.get("-m", CACHE_SIZE),
        "shrinking": bool(options.get("-h", 1)),
    }
    kernel_type = list(KERNEL_PARAMETERS)[options.get("-t", 2)]
    report = None if "-q" in options else print
    return Recipe(svm_type, kernel_type, parameters, _weights(given), probability, report)


def _weights(given: list[tuple[str, Any]]) -> dict[int, float]:
    weights: dict[int, float] = {}
    for flag, weight in given:
        if flag.startswith("-w"):
            try:
                label = int(flag[2:])
            except ValueError:
                raise ValueError(f"{flag!r} must end in a class's label, as in -w1 5.") from None
            weights[label] = weights.get(label, 1.0) * weight
    return weights


def _note_labels(recipe: "Recipe", data: "DataFile") -> None:
    labels = set(data.y.tolist())
    if recipe.class_weight and recipe.svm_type != "c_svc":
        terminal.warn("-wi has an effect only with -s 0")
    for label in sorted(recipe.class_weight.keys() - labels):
        terminal.warn(f"class label {label} specified in weight is not found")
    if recipe.has_classes and len(labels) == 1:
        terminal.warn("the training data has only one class, which the model will always predict")


def _cross_validate(recipe: "Recipe", data: "DataFile", n_folds: int) -> None:
    from widemargin.io.libsvm.summary import measure_errors

    if n_folds > len(data.y):
        terminal.warn(f"there are only {len(data.y)} rows, so each is a fold")
    predictions = recipe.cross_validate(data, n_folds)
    if recipe.svm_type.endswith("svr"):
        lines = measure_errors(data.y, predictions)
    else:
        lines = [f"Accuracy = {100 * (predictions == data.y).mean():g}%"]
    print("\n".join(f"Cross Validation {line}" for line in lines))
