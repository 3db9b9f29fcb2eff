"""A model file's contents as they stand, read with every count checked, and written."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Floats, Indices
from widemargin.estimators.pairs import pairs_by_class
from widemargin.io.atomic import StrPath, replacing
from widemargin.io.faults import blaming
from widemargin.io.libsvm.lines import (
    LARGEST_INDEX,
    format_numbers,
    numbered,
    read_integer,
    read_lines,
    read_number,
    show,
)
from widemargin.io.libsvm.parsing import Rows, parse_rows
from widemargin.io.libsvm.writing import format_rows

#: In the order of the numbers that -s and -t take.
SVM_TYPES = "c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"
KERNEL_PARAMETERS = {
    "linear": (),
    "polynomial": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
    "precomputed": (),
}
#: Labels are C's int.
LARGEST_LABEL = 2**31 - 1


@dataclass(frozen=True)
class ModelFile:
    """Each pair's decision is Σ coefficient × K − rho, which is positive for its first label."""

    svm_type: str
    kernel_type: str
    kernel_parameters: dict[str, float]
    rho: Floats
    #: A row for each rival class, as in `dual_coef_`.
    coefficients: Floats
    #: Index i is column i. For a precomputed kernel, index 0 holds the row's serial number.
    vectors: sparse.csr_array
    #: Both are empty unless the model is a classifier.
    labels: Indices = field(default_factory=lambda: np.arange(0))
    nr_sv: Indices = field(default_factory=lambda: np.arange(0))
    #: Each pair's sigmoid. A regressor may have only `probA`: the scale of its errors.
    probA: Floats = field(default_factory=lambda: np.zeros(0))
    probB: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def is_regressor(self) -> bool:
        return self.svm_type.endswith("svr")

    def reordered(self, order: Indices) -> "ModelFile":
        """The same classifier, with `labels[order]` as its labels."""
        if (order[:-1] < order[1:]).all():
            return self
        first, second = (order[side] for side in np.triu_indices(len(order), 1))
        pairs = pairs_by_class(len(order))[first, second - (second > first)]
        signs = np.where(first < second, 1.0, -1.0)
        starts, runs, blocks = self.nr_sv.cumsum() - self.nr_sv, [], []
        for own, own_pairs in zip(order, pairs_by_class(len(order)), strict=True):
            runs.append(starts[own] + np.arange(self.nr_sv[own]))
            rivals = order[order != own]
            block = self.coefficients[np.ix_(rivals - (rivals > own), runs[-1])]
            blocks.append(block * signs[own_pairs, None])
        has_sigmoids = len(self.probA) > 0
        return replace(
            self,
            rho=self.rho[pairs] * signs,
            coefficients=np.hstack(blocks),
            vectors=self.vectors[np.concatenate(runs)],
            labels=self.labels[order],
            nr_sv=self.nr_sv[order],
            probA=self.probA[pairs] if has_sigmoids else self.probA,
            probB=self.probB[pairs] * signs if has_sigmoids else self.probB,
        )

    def write(self, path: StrPath) -> None:
        with replacing(path) as file:
            file.write("".join(f"{line.strip()}\n" for line in self._header()).encode())
            file.writelines(format_rows(self.coefficients.T + 0.0, self.vectors))

    def _header(self) -> Iterator[str]:
        yield from (f"svm_type {self.svm_type}", f"kernel_type {self.kernel_type}")
        for name in KERNEL_PARAMETERS[self.kernel_type]:
            yield f"{name} {format_numbers(np.array([self.kernel_parameters[name]]))}"
        yield f"nr_class {len(self.labels) or 2}"
        yield f"total_sv {self.vectors.shape[0]}"
        yield f"rho {format_numbers(self.rho)}"
        lists: dict[str, Any] = {
            "label": self.labels,
            "probA": self.probA,
            "probB": self.probB,
            "nr_sv": self.nr_sv,
        }
        yield from (f"{name} {format_numbers(one)}" for name, one in lists.items() if len(one))
        yield "SV"


def read_model(path: StrPath) -> ModelFile:
    """Nothing is allocated from a count that the file declares, only from what it holds."""
    lines = read_lines(path)
    header = _Header(path, lines)
    svm_type, kernel_type = header.one("svm_type"), header.one("kernel_type")
    parameters = {name: header.one(name) for name in KERNEL_PARAMETERS[kernel_type]}
    header.require("gamma", parameters.get("gamma", 0) >= 0, "must not be negative")
    n_classes, total, extras = header.one("nr_class"), header.one("total_sv"), {}
    if svm_type.endswith("svc"):
        extras = _read_classes(header, n_classes)
    else:
        header.require("nr_class", n_classes == 2, f"must be 2 for {svm_type}")
        if svm_type.endswith("svr") and "probA" in header:
            extras = {"probA": header.many("probA", 1)}
    rho = header.many("rho", math.comb(n_classes, 2))
    body = parse_rows(path, lines, n_classes - 1, skip=header.length)
    count = len(body.heads)
    header.require("total_sv", total == count, f"is {total:,}, but {count:,} vectors follow")
    if "nr_sv" in extras:
        count = extras["nr_sv"].sum()
        header.require("nr_sv", count == total, f"adds up to {count:,}, not {total:,}")
    if kernel_type == "precomputed":
        _check_serials(path, body)
    return ModelFile(svm_type, kernel_type, parameters, rho, body.heads.T, body.X, **extras)


def _read_classes(header: "_Header", n_classes: int) -> dict[str, Any]:
    labels, nr_sv = header.many("label", n_classes), header.many("nr_sv", n_classes)
    header.require("label", len(np.unique(labels)) == n_classes, "repeats a class")
    sigmoids = ("probA", "probB") if "probA" in header or "probB" in header else ()
    found = {name: header.many(name, math.comb(n_classes, 2)) for name in sigmoids}
    return {"labels": labels, "nr_sv": nr_sv, **found}


def _check_serials(path: StrPath, body: Rows) -> None:
    serials = body.X[:, :1].toarray().ravel()
    is_faulty = (serials < 1) | (serials > LARGEST_INDEX) | (serials % 1 != 0)
    if is_faulty.any():
        with blaming(path, body.line_numbers[is_faulty.argmax()]):
            raise ValueError(f"index 0 must hold a serial number from 1 to {LARGEST_INDEX:,}.")


def _read_name(options: Any, word: bytes, role: str) -> str:
    if (name := word.decode(errors="replace")) not in options:
        raise ValueError(f"{role} is {show(word)}, which is not one of {', '.join(options)}.")
    return name


class _Header:
    """The lines above the support vectors: a keyword, and its values."""

    READERS: dict[str, Callable[[bytes, str], Any]] = {  # noqa: RUF012
        "svm_type": partial(_read_name, SVM_TYPES),
        "kernel_type": partial(_read_name, KERNEL_PARAMETERS),
        "nr_class": partial(read_integer, least=1),
        "label": partial(read_integer, least=-LARGEST_LABEL, most=LARGEST_LABEL),
        **dict.fromkeys(["degree", "total_sv", "nr_sv"], read_integer),
        **dict.fromkeys(["gamma", "coef0", "rho", "probA", "probB"], read_number),
        "prob_density_marks": read_number,
    }

    def __init__(self, path: StrPath, lines: list[bytes]) -> None:
        self._path = path
        self._found: dict[str, tuple[int, list[Any]]] = {}
        for number, text in numbered(lines):
            if text == b"SV":
                self.length = number
                return
            keyword, *words = text.split()
            name = keyword.decode(errors="replace")
            with blaming(path, number):
                if name not in self.READERS:
                    raise ValueError(f"{show(keyword)} is not a keyword of a LIBSVM model file.")
                if name in self._found:
                    raise ValueError(f"{name} is given twice.")
                self._found[name] = number, [self.READERS[name](word, name) for word in words]
        raise ValueError(f"{path} is cut short, or not a LIBSVM model: it has no line 'SV'.")

    def __contains__(self, name: str) -> bool:
        return name in self._found

    def one(self, name: str) -> Any:
        return self.many(name, 1).item()

    def many(self, name: str, count: int) -> Any:
        if name not in self:
            raise ValueError(f"{self._path} has no line for {name}.")
        values = self._found[name][1]
        self.require(name, len(values) == count, f"has {len(values):,} values, and needs {count:,}")
        return np.array(values)

    def require(self, name: str, holds: Any, fault: str) -> None:
        if not holds:
            with blaming(self._path, self._found[name][0]):
                raise ValueError(f"{name} {fault}.")
