"""`widemargin svm-predict`: LIBSVM's program of that name, over the estimators."""

from typing import TYPE_CHECKING, Any

from widemargin.cli import flags, process
from widemargin.io.atomic import check_outputs, replacing

if TYPE_CHECKING:
    from widemargin.io.libsvm.model_file import ModelFile

USAGE = "test_file model_file output_file"
FLAGS = {"-b": flags.below(2), "-q": flags.SWITCH}


def svm_predict(words: list[str]) -> None:
    """Predict a LIBSVM data file with a LIBSVM model, as svm-predict does.

    \b
    -b 0|1  whether to write each class's probability too (0)
    -q      print nothing
    """
    given, (test_file, model_file, output) = flags.parse(words, FLAGS, USAGE, range(3, 4))
    options = dict(given)
    check_outputs([output], inputs=[test_file, model_file])
    process.import_scikit_learn_alone()
    from widemargin.io.libsvm.data import DataFile
    from widemargin.io.libsvm.model_file import read_model

    contents, data = process.while_loading(
        lambda: (read_model(model_file), DataFile.read(test_file)), "widemargin.io.libsvm.training"
    )
    from widemargin.io.libsvm.training import predict

    probability = bool(options.get("-b"))
    if probability and contents.svm_type == "one_class":
        raise ValueError("Probabilities of a one-class model are not supported: leave out -b 1.")
    if probability and not len(contents.probA) and len(contents.labels) != 1:
        raise ValueError(
            f"{model_file} has no probabilities. Train with -b 1, or leave it out here."
        )
    predictions, probabilities = predict(contents, data, probability)
    with replacing(output) as file:
        file.write(_format(contents, predictions, probabilities).encode())
    if "-q" not in options:
        print(*_notes(contents, probability), *_scores(contents, data.y, predictions), sep="\n")


def _format(contents: "ModelFile", predictions: Any, probabilities: Any) -> str:
    if probabilities is None:
        return "%.17g\n" * len(predictions) % tuple(predictions.tolist())
    style = "%d" + " %g" * len(contents.labels) + "\n"
    rows = zip(predictions.tolist(), probabilities.tolist(), strict=True)
    header = " ".join(["labels", *map(str, contents.labels)]) + "\n"
    return header + "".join(style % (label, *row) for label, row in rows)


def _notes(contents: "ModelFile", probability: bool) -> list[str]:
    """In LIBSVM's words, like the scores, since scripts look for them."""
    if probability and contents.is_regressor:
        return [
            "Prob. model for test data: target value = predicted value + z,",
            f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={contents.probA[0]:g}",
        ]
    if len(contents.probA) and not probability:
        return ["Model supports probability estimates, but disabled in prediction."]
    return []


def _scores(contents: "ModelFile", y: Any, predictions: Any) -> list[str]:
    from widemargin.io.libsvm.summary import measure_errors

    if contents.is_regressor:
        return [f"{line} (regression)" for line in measure_errors(y, predictions)]
    right = (predictions == y).sum()
    return [f"Accuracy = {right / len(y) * 100:g}% ({right}/{len(y)}) (classification)"]
